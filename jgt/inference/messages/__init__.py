"""The messages of belief propagation, for spins and for any factors."""
