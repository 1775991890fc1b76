"""Recordings from the files that labs have: tables, NWB files and Phy folders."""
