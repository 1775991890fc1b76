"""Fit an experiment's parameters to behaviour."""
