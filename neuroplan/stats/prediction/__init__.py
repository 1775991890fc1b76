"""Predicting cells on held-out trials: one estimator and one score for every model."""
