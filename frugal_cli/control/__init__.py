"""Clients of the control socket, which `mcp_front.serving.control` describes."""
