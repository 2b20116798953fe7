"""The speed benchmark, a module for each kind of measurement."""
