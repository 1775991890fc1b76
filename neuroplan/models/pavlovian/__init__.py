"""Pavlovian conditioning: value pools that work out what a cue promises, and dopamine cells that read them."""
