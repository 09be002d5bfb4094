"""What the kernel and its workers must agree on. `docs/protocol.md` is the specification."""
