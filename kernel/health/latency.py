"""How fast a provider usually is. Pure."""

from kernel.ledger.records import Latency

_ENOUGH_SAMPLES = 3
_REMEMBERED_SAMPLES = 50
_QUICKEST_HEDGE_S = 0.5


def with_sample(latency: Latency, sample_ms: float) -> Latency:
    """A running mean and mean deviation that weigh recent calls most."""
    weight = 1 / min(latency.samples + 1, _REMEMBERED_SAMPLES)
    deviation = abs(sample_ms - latency.mean_ms) if latency.samples else sample_ms / 2
    return Latency(
        latency.samples + 1,
        latency.mean_ms + weight * (sample_ms - latency.mean_ms),
        latency.spread_ms + weight * (deviation - latency.spread_ms),
    )


def has_history(latency: Latency) -> bool:
    return latency.samples >= _ENOUGH_SAMPLES


def usual_worst_s(latency: Latency, without_history_s: float) -> float:
    """The mean plus four deviations, as TCP judges that a packet is late."""
    if not has_history(latency):
        return without_history_s
    return max(_QUICKEST_HEDGE_S, (latency.mean_ms + 4 * latency.spread_ms) / 1000)
