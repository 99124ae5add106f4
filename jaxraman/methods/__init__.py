"""A file a method: its frozen settings, its batches and its loss."""
