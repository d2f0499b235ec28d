"""Find the cells in a movie and link them into a lineage."""
