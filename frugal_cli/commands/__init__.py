"""One module for each command of `frugal`."""
