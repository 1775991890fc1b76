"""The network of single neurons: how exactly it computes, and what it predicts of cells recorded together."""
