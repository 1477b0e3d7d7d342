"""Readings and ticks in, events and fit requests out. No I/O and no clock."""
