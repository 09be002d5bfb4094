"""One adapter for each search provider."""
