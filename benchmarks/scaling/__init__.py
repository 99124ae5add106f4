"""Time and memory of every estimator, step, reader and command, as simulated spectra grow."""
