"""Equilibria, and the certificates that say how near to one some play is."""
