"""Time every feature, beside the peers that do the same work: `python -m benchmarks --help`."""
