"""The four tools: their arguments, their results and the transports that serve them."""
