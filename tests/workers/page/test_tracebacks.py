"""What is kept of a server's traceback."""

from html import escape

import pytest

from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.site import Response, Site
from workers.page.tracebacks import TRACEBACK, shortened

LIBRARY = "".join(
    f'  File "/env/site-packages/web/app.py", line {n}, in call\n    step()\n    ^^^^^^\n'
    for n in range(40)
)
CAUSE = """  File "shop.py", line 4, in <genexpr>\n    row['price']\n"""
CHAINED = (
    f"{TRACEBACK}\n{CAUSE}{LIBRARY}KeyError: 'price'\n\n"
    "The above exception was the direct cause of the following exception:\n\n"
    f'{TRACEBACK}\n{LIBRARY}  File "shop.py", line 10, in order\n    raise Unpriced(7)\n'
    "Unpriced: order 7\n  has no total"
)


def test_each_exception_and_the_applications_frames_come_before_a_librarys():
    short = shortened(f"Server error\n{CHAINED}\n\nSETTINGS\nmode = debug", 600)

    assert short.startswith(f"Server error\n{TRACEBACK}\n{CAUSE}…\n")
    assert "KeyError: 'price'\nThe above exception" in short
    assert short.endswith("raise Unpriced(7)\nUnpriced: order 7\n  has no total")
    assert len(short) <= 600


def test_a_message_that_is_too_long_is_left_whole_for_redaction():
    message = f"ValueError: {'x' * 900}"

    assert shortened(f"{TRACEBACK}\n{LIBRARY}{message}", 600) == f"…\n{message}"


@pytest.mark.parametrize("text", ["Out of rope. " * 90, f"{TRACEBACK}\n{'no frames ' * 90}"])
def test_other_text_is_unchanged(text):
    assert shortened(text, 600) == text


@pytest.mark.parametrize("tool", ["extract", "browse"])
async def test_a_debug_page_gives_the_traceback_that_it_offers_to_copy(tool):
    html = (
        f"<h1>Unpriced</h1><p>at /orders/7</p><p>{'Python path ' * 99}</p>"
        f'<form style="display: none"><textarea name="paste">{escape(CHAINED)}</textarea></form>'
    )
    with Site({"/": Response(html, status=500)}) as site:
        async with in_process(ALLOW_LOOPBACK, {"limits": {"retries": 0}}) as frugal:
            said = (await frugal.call(tool, url=site.url("/"))).fields["error_body"]

    assert said.startswith(f"Unpriced\nat /orders/7\n{TRACEBACK}\n{CAUSE}")
    assert "KeyError: 'price'" in said and said.endswith("has no total")
