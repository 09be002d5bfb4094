import pytest

from mcp_front.receipt import estimate_tokens


# The counts are those of the o200k_base and cl100k_base tokenizers.
@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (
            "The tide rises twice a day, because the moon pulls on the water of the oceans.",
            (18, 18),
        ),
        ("潮汐是海水在月球和太阳引力作用下产生的周期性涨落现象。", (24, 32)),
        ("潮の満ち引きは、月と太陽の引力によって一日に二回起こります。", (25, 33)),
        ("밀물과 썰물은 달과 태양의 인력 때문에 하루에 두 번 일어납니다.", (24, 37)),
        (
            "Приливы происходят два раза в сутки, потому что Луна притягивает воду океанов.",
            (21, 39),
        ),
    ],
)
def test_the_token_estimate_is_near_real_tokenizers(text, counts):
    assert 0.85 * min(counts) <= estimate_tokens(len(text), [text]) <= 1.15 * max(counts)
