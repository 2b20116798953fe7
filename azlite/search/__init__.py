"""PUCT over decision and chance nodes, and the guides that steer it."""
