"""Turn, mirror and shift the tiles onto each other."""
