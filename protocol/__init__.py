"""What the kernel and its workers must agree on. `docs/protocol.md` is the specification."""

__version__ = "0.2.0"  # Frugal's release; the wire protocol's is `protocol.messages.VERSION`
