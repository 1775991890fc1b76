"""Single cells: regression that drift does not fool, classes, and descriptions of a population."""
