"""The circuits in Brian2: the independent check on the compiled engines, and the source of exported scripts."""
