"""`frugal demo`: the real kernel and workers, against mock servers on loopback."""
