"""Simulate how the brain plans: from a decision task to spiking neurons to recorded cells.

Names load on first use, so that importing the package and `neuroplan --help` stay quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
