"""Fits a page into fewer tokens."""
