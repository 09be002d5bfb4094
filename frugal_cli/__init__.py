"""The commands `frugal` and `frugal-kernel`."""
