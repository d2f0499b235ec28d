"""Several results together: conditions, statistics and atlases."""
