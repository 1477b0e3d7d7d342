"""Files and data frames, as people save them, to tables of readings."""
