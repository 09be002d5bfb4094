"""Whether a provider may be called just now: cooldowns, rate limits, and its usual latency."""
