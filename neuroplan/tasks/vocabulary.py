"""The trial columns of particular tasks, as far as a reader of tables must know them. Keys are patterns of names."""

# Columns that must hold numbers.
OFFERS = r"offer_[ab]"
# The spelling that the tasks give to the labels in each column.
SPELLINGS = {
    r"choice(_\d+)?|side_a": ("left", "right"),
    r"outcome|first|state_\d+": ("A", "B"),
    "transition": ("common", "rare"),
}
