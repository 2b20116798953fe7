"""Fitting the network to its own play."""
