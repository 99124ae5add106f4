"""The three papers' methods in PyTorch, with jaxraman's networks, batches, losses and shortcuts.

Nothing here imports JAX, and nothing in a step waits for the device, so a CUDA graph can capture it.
"""
