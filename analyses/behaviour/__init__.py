"""What the planning circuit chooses and learns, and how fast."""
