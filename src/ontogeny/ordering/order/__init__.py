"""Lay registered tiles along one trajectory, and judge it."""
