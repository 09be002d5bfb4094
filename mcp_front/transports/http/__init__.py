"""Streamable HTTP, stateless. A request goes: listener, app, access, then its protocol era."""
