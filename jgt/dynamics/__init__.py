"""Rules for learning in games, one a file. They know only the `Game` protocol."""
