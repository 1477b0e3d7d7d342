"""The Python interface, which the `netmon` package exports."""
