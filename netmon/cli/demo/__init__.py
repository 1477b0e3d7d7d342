"""The parts of `netmon demo`."""
