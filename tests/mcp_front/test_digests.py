import random
import zlib

from mcp_front.digests import PrefixDigests
from protocol.results import Page


def test_a_digest_is_the_same_whichever_were_asked_for_before_it():
    rng = random.Random(1)
    for _ in range(200):
        texts = ["".join(rng.choices("ab é語😀\n", k=rng.randrange(30))) for _ in range(3)]
        digests = PrefixDigests(
            Page("https://example.org/", markdown=texts[0] or None, text=texts[1], html=texts[2])
        )
        for offset in rng.choices(range(100), k=20):
            assert digests.before(offset) == zlib.crc32("".join(texts)[:offset].encode())
