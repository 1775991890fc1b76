"""Studies of `fit`: against rivals on animals, and on circuits whose parameters are known."""
