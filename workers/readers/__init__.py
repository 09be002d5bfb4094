"""Workers that read a page: on this machine, or through a hosted reader."""
