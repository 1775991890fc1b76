"""Planning beyond the papers: standard tasks, awkward rewards, hidden states and discounting."""
