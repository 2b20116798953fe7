"""Built-in problems. Each is a named tuple, so its compiled search is kept for later processes."""
