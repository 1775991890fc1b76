"""Hold a model against recorded cells."""
