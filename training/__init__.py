"""Rebuilds the main-content model. Run `python -m training`."""
