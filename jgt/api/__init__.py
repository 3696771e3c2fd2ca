"""The three questions that a model can be asked: marginals, the best assignment, and samples."""
