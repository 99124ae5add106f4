"""Choosing, blending and calibrating models, and noticing what they have not seen."""
