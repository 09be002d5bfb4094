"""The worker runtime, one adapter for each provider, and the page pipeline."""
