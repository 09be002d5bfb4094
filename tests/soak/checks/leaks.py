"""Memory, descriptors and process count level off, and nothing is left at the end.

Each kernel, and each provider's processes under it, are measured after every round. A part has
levelled off if the lower of its last two readings is within a margin of the first half's highest.
"""

from tests.soak.records import CheckResult, Usage

# A kernel's threads are a pool that fills slowly. So do its bookmarks, which reach 6 MB after
# 100,000 calls. A worker keeps up to 128 idle connections and a few spare parsers, and Chromium
# starts and ends processes as it sees fit.
_MARGINS = {
    "kernel": Usage(memory_mb=14, descriptors=12, threads=6, processes=0),
    "playwright": Usage(memory_mb=250, descriptors=250, threads=100, processes=6),
}
_WORKER_MARGIN = Usage(memory_mb=12, descriptors=128, threads=6, processes=0)
_SPARE_PARSERS, _PARSER_MB = 3, 60


def check(run):
    result = CheckResult([f"left behind: {thing}" for thing in run.leftovers])
    readings = run.usage
    early, late = readings[: max(1, len(readings) // 2)], readings[-2:]
    for part in readings[0]:
        highest = Usage(*map(max, zip(*(reading[part] for reading in early), strict=True)))
        settled = Usage(*map(min, zip(*(reading[part] for reading in late), strict=True)))
        margins = _margins(part.split()[1], settled.processes - highest.processes)
        for field, before, after, margin in zip(
            Usage._fields, highest, settled, margins, strict=True
        ):
            if after > before + margin:
                series = _series(getattr(reading[part], field) for reading in readings)
                result.breaches.append(f"{field} of {part} keeps growing: {series}")
        if part.endswith("kernel"):
            for field in ("memory_mb", "descriptors"):
                series = _series(getattr(reading[part], field) for reading in readings)
                result.figures[f"{part}, {field}"] = series
    for field in ("memory_mb", "descriptors", "processes"):
        totals = (sum(getattr(used, field) for used in reading.values()) for reading in readings)
        result.figures[f"all, {field}"] = _series(totals)
    return result


def _margins(name, more_processes):
    if name not in ("readability", "firecrawl", "browserless", "api-reader"):
        return _MARGINS.get(name, _WORKER_MARGIN)
    spares = min(max(more_processes, 0), _SPARE_PARSERS)
    return _WORKER_MARGIN._replace(
        memory_mb=_WORKER_MARGIN.memory_mb + spares * _PARSER_MB,
        threads=_WORKER_MARGIN.threads + spares * 2,
        processes=spares,
    )


def _series(values):
    return " ".join(f"{value:.0f}" for value in values)
