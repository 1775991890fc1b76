"""The peers' cheap noise: a hashed 32-bit word x, bent by a cubic to x·(x² + NOISE_BEND)."""

NOISE_BEND = 0.68184 * 2.0**62
"""With this, a step overshoots a threshold by as many of its SDs as a Gaussian step does on average (0.5826).
Firing rates depend on a step's noise through that and its variance."""
NOISE_SD = (NOISE_BEND**2 * 2.0**62 / 3 + NOISE_BEND * 2.0**125 / 5 + 2.0**186 / 7) ** 0.5
