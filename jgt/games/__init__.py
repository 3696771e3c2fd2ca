"""What a learning rule needs from a game, and the arithmetic of strategies."""
