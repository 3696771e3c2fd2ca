"""Solvers that use the structure of a model: elimination, messages and trees."""
