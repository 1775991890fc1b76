"""The exact solvers, and the mean learning rule."""
