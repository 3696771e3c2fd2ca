"""Error against the number of labels, for every method of transduction."""
