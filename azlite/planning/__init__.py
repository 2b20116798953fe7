"""A general Monte-Carlo planner, and problems to try it on."""
