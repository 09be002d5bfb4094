"""The page pipeline: bytes in, main content out. Pure and synchronous; see `pipeline`."""
