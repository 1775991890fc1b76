"""Active inference (Friston et al. 2014)."""
