"""Figures and the HTML report. The basic plots take axes and a table, and compute nothing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
