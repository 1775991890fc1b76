"""Precision and dopamine."""
