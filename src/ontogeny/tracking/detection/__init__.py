"""Find the cells in one frame."""
