"""Register snapshots and put them in developmental order."""
