"""A fitted model as a pure function, and as a file."""
