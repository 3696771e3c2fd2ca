"""Fitting a model's parameters to samples."""
