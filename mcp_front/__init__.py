"""The MCP server: its tools, the transports that offer them, and the process that runs it.

toolbox.py    runs a tool call; start here
tools/        a module for each tool: its arguments, its result and that result's text
shaping/      fragments, outlines, paging, focus and link targets
transports/   stdio and HTTP; the only modules that import the SDK
serving/      start, signals, the control socket and exit
"""
