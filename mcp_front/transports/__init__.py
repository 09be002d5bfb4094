"""How clients reach the tools. Only these modules import the MCP SDK."""
