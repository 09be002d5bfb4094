"""What the plugin itself has cost the main loop since this was last asked.

Text that we inject is written to the prompt cache once and read by every later request. A request
in which we denied calls was wasted in proportion to them.
"""

from __future__ import annotations

from .prices import KINDS
from .transcript import Reading, estimate_tokens, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json
    from .session import Session


def collect(session: Session) -> list[Json]:
    reading = Reading(session.transcript, session.main_cursor)
    session.main_cursor = reading.cursor
    waiting = session.injections[::-1]
    denied = set(session.denied_calls)
    usages = []
    for request in reading.requests:
        rate = {key: value for key, value in request.usage.items() if key not in KINDS}
        if not request.already_read:
            fresh = 0
            while waiting and waiting[-1][0] < request.position:
                _, characters, after_wipe = waiting.pop()
                if after_wipe:
                    session.carried_tokens = 0
                fresh += estimate_tokens(characters)
            write = "cache_write_1h" if request.usage["cache_write_1h"] else "cache_write_5m"
            usages.append({**rate, write: fresh, "cache_read": session.carried_tokens})
            session.carried_tokens += fresh
        if wasted := len(denied.intersection(request.call_ids)):
            calls = len(request.call_ids)
            usages.append({**rate, **{k: request.usage[k] * wasted // calls for k in KINDS}})
            denied.difference_update(request.call_ids)
    session.injections = waiting[::-1]
    session.denied_calls = sorted(denied)
    return merge(usages)
