"""One module per command, named after it. Each defines `command`: a function, or a Typer app for subcommands.

`netmon --help` imports them all, so they import numpy and the like inside the command.
"""
