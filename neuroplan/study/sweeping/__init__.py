"""Run a grid of experiments on many cores or machines, keeping each point as it finishes."""
