"""How workers reach the network."""
