"""Reads a PDF. The words and their order are PDFium's; structure is laid over them."""
