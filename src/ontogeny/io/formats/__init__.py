"""The track formats of other programs, and our own table."""
