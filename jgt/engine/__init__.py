"""The solver protocol, the one loop that runs it, and what comes out."""
