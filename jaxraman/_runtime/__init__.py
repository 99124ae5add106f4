"""Plumbing that knows nothing of spectra: threads, blocks of rows, atomic writes, optional imports."""
