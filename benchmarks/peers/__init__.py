"""Other tools on our work, each written as its experts would. First run `pip install ".[peers]"`."""
