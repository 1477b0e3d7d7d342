"""Snapshots and events to the outside."""
