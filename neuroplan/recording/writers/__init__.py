"""Recordings as NWB files, and as the objects of pynapple and Neo."""
