"""The private socket on which every running kernel answers its owner.

A connection opens with one JSON line, `{"command": NAME, ...}`, and gets one JSON line back, which
holds `error` if the command failed. After `attach`, the same connection goes on as MCP's stdio.
"""
