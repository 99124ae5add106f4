"""The command line: arguments and printing only.

A command is a function, listed in `app.COMMANDS`. It reaches the library through the lazy ``jr.`` names or
imports inside its body, so that ``--help`` loads no JAX, NumPy or scikit-learn.
"""

from jaxraman.cli.app import main, run

__all__ = ["main", "run"]
