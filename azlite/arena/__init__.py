"""Everything that picks a column, and the loop that plays games with it."""
