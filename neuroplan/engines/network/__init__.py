"""The engine of single neurons and synapses."""
