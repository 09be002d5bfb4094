"""What the kernel and its workers must agree on. `docs/protocol.md` is the specification."""

__version__ = "0.1.0"  # Frugal's release; the wire protocol's is `protocol.messages.VERSION`
