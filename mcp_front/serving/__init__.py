"""A kernel as a process: its start, signals and exit, over stdio or under a process manager."""
