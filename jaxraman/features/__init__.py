"""What a model sees of a spectrum, learnt without labels."""
