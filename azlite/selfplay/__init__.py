"""Making and storing training games."""
