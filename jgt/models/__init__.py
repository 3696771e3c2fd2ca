"""Markov random fields, and the games that they induce."""
