"""A file for each kind of thing that is predicted: its targets, head, loss, scores and folds."""
