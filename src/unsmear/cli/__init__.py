"""The command line: a thin layer that imports the library only when a command runs."""
