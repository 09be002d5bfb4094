"""Finds a PDF's tables. Their cells hold PDFium's own words, so none is lost or made up."""

from workers.page.pdf.tables.finder import Table, find_tables

__all__ = ["Table", "find_tables"]
