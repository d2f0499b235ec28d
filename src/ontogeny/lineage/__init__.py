"""Cells and links: the model, its edits, its review and its measurements."""
