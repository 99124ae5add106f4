"""Figures as functions that return matplotlib axes, and the HTML pages made of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
