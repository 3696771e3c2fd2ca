"""Labeling as a game: relaxation labeling, and transduction on similarity graphs."""
