"""The baseline: what is learned of each signal, when, and from which rows."""
