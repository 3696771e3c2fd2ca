"""Structure: graphs, colourings, blocks of players, spanning forests and elimination orders."""
