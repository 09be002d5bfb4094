"""`frugal demo`: the real kernel and workers, against stand-ins on loopback."""
