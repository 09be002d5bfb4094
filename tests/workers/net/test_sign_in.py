import pytest

from workers.net.sign_in import is_sign_in

ASKED = "https://example.org/reports/7"
FORM = b"<form><input name=user><input TYPE='password'></form>"


@pytest.mark.parametrize(
    ("final", "body", "title", "size"),
    [
        ("https://example.org/login", FORM, "Harbour", 900),
        ("https://example.org/users/sign_in", FORM, "", 0),
        ("https://example.org/wp-login.php?redirect_to=x", FORM, "Harbour", 9000),
        ("https://example.org/gate", FORM, "Harbour", 60),
        ("https://example.org/gate?from=%2Freports%2F7", FORM, "Harbour", 900),
        ("https://accounts.example.com/start?continue=x", b"", "", 0),
        ("https://example.org/sso/", b"", "Sign in to Harbour", 200),
    ],
)
def test_a_redirect_to_a_sign_in_page_is_recognised(final, body, title, size):
    assert is_sign_in(ASKED, final, body, title, size)


@pytest.mark.parametrize(
    ("asked", "final", "body", "title", "size"),
    [
        (ASKED, ASKED, FORM, "Sign in", 60),
        (ASKED, "https://www.example.org/reports/7/", FORM, "Sign in", 60),
        ("https://example.org/login", "https://example.org/users/sign_in", FORM, "Sign in", 60),
        (ASKED, "https://example.org/en/reports/7", FORM, "Report 7", 900),
        (ASKED, "https://example.org/docs/login", b"", "Login | Manual", 9000),
        (ASKED, "https://example.org/docs/auth/", b"", "Tokens", 300),
        (ASKED, "https://example.org/new?redirectedfrom=old", b"", "Report 7", 300),
    ],
)
def test_other_pages_are_not(asked, final, body, title, size):
    assert not is_sign_in(asked, final, body, title, size)
