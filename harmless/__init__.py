"""Harmless: human labels, a validated judge and published Harmless Scores."""
