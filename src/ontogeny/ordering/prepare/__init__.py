"""From raw snapshots to small tiles, each centred on its specimen."""
