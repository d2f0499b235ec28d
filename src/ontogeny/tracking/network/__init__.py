"""The small network that finds and outlines cells: its layers, its inputs and its training."""
