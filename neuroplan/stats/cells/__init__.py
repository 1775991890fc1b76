"""Single cells: regression that drift does not fool, and classes."""
