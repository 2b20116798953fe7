"""The preregistered PUCT search. Its behaviour never changes."""
