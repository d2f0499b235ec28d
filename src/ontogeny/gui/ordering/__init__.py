"""The "Order snapshots" dock, and its linked views."""
