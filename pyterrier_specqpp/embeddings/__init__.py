"""Word vectors, neighbour search, the specificity metrics and the text encoder."""
