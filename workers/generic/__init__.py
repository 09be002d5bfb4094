"""The worker behind a table with `api` or `mcp`. See docs/any-provider.md."""
