"""NWB files, ours and other labs', read with h5py."""
