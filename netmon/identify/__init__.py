"""Arrays in, models out. No I/O and no clock."""
