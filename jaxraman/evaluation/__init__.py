"""Scores, splits and sweeps: how good a method is, and how it compares with others."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
