"""The `netmon` command."""
