"""A folder for each model, with its builder and its agent. Nothing else knows their science."""
