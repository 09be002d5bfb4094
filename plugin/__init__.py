"""The Claude Code plugin. Its code is in `ladder`, which also loads on its own."""
