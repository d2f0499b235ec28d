"""The "Track cells" dock, the canvas editor and the lineage tree."""
