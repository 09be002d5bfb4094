"""Adds Frugal to the MCP clients on this machine, removes it, and reports on it."""
