"""The three papers' experiments, one command each. See docs/papers.md."""
