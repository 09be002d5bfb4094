"""The four tools: their arguments, their results and the transports that serve them."""

VERSION = "0.1.0"
