"""Trials, spikes and rates, simulated or recorded, and the files that they come from and go to."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
