"""Starts a Chromium that is sandboxed, quiet and unable to reach the network by itself."""

import json
import os
import re
import ssl
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import certifi
from playwright.async_api import Browser, Error, Playwright

from protocol.errors import Failure, declined

_DISABLED_FEATURES = (
    # Each would have the browser call its maker, or try an address that no page asked for.
    "AimEnabled",
    "AutofillServerCommunication",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
    "Translate",
    "WebRtcHideLocalIpsWithMdns",
    # Even a headless window builds its toolbar's pop-ups, each in a renderer. With the spare
    # renderer, which no later context can use, that is two thirds of the cost of a tab.
    "InitialWebUI",
    "LensOverlay",
    "PreloadTopChromeWebUI",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
    # Our list replaces Playwright's, which relies on these being off.
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "PaintHolding",
    "msForceBrowserSignIn",
)
_SWITCHES = (
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    # A SOCKS proxy carries only TCP, and leaves DNS prefetch to the browser.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
    "--disable-domain-reliability",
    "--disable-gpu",
    "--deny-permission-prompts",
    "--window-size=1280,1024",
)
# With no minimum font size, text that a page shrinks to nothing is measured as such.
_BLINK_SETTINGS = "--blink-settings=lazyLoadEnabled=false,minimumLogicalFontSize=0"
_TEXT_ONLY = (f"{_BLINK_SETTINGS},imagesEnabled=false", "--disable-remote-fonts")
# Playwright lifts these protections for the sake of test suites.
_UNWANTED_SWITCHES = (
    "--disable-popup-blocking",
    "--disable-ipc-flooding-protection",
    "--enable-unsafe-swiftshader",
)
_NO_SANDBOX = re.compile(r"sandboxing failed|usable sandbox|SUID sandbox|new namespace", re.I)
_COMPLAINT = re.compile(r"\[err\] (.+)")


async def launch(
    playwright: Playwright, executable: Path, folder: Path, proxy: Any, *, has_images: bool = False
) -> Browser:
    """`proxy` takes the browser's own traffic. All that it writes goes into `folder`."""
    profile = folder / "profile"
    (profile / "Default").mkdir(parents=True)
    (profile / "Default" / "Preferences").write_text(json.dumps(_preferences()))
    try:
        # Only a persistent context takes preferences. It is never used: tabs get contexts of
        # their own, which inherit the preferences and are kept in memory.
        blank = await playwright.chromium.launch_persistent_context(
            profile,
            executable_path=executable,
            chromium_sandbox=sys.platform == "win32" or os.geteuid() != 0,
            args=[*_SWITCHES, *([_BLINK_SETTINGS] if has_images else _TEXT_ONLY)],
            ignore_default_args=_UNWANTED_SWITCHES,
            proxy=proxy,
            env=_environment(folder),
            no_viewport=True,
            accept_downloads=False,
        )
        await blank.pages[0].close()  # It takes 50 MB, and a headless browser needs no window.
    except Error as error:
        raise _why_not_started(executable, error.message) from None
    assert blank.browser
    return blank.browser


def _why_not_started(executable: Path, log: str) -> Failure:
    """Declined, like a missing browser, so that the call after the cure is not kept waiting."""
    if _NO_SANDBOX.search(log):
        return declined(
            f"the sandbox of {executable} cannot start, and Frugal renders no page without it. "
            "Install a browser that brings a sandbox helper (Debian: apt-get install "
            "chromium-sandbox; Ubuntu: Google Chrome), or allow unprivileged user namespaces "
            "(in Docker, with a seccomp profile that permits them)"
        )
    complaints = _COMPLAINT.findall(log) or log.splitlines()[:1] or ["it gave no reason"]
    said = next((line for line in complaints if "FATAL" in line), complaints[-1])
    return declined(
        f"the browser at {executable} did not start: {said[:300]}. Fix it, or name another as "
        "`executable` in the options of [workers.playwright]"
    )


def _preferences() -> dict[str, Any]:
    return {
        "certificates": {"ca_certificates": _private_authorities()},
        "net": {"network_prediction_options": 2},  # no preconnecting, no prerendering
        "policy": {"url_blocklist": ["mailto:*"]},  # It would open the user's mail program.
        "safebrowsing": {"enabled": False},
        "alternate_error_pages": {"enabled": False},
        "autofill": {"profile_enabled": False, "credit_card_enabled": False},
        "credentials_enable_service": False,
        "translate": {"enabled": False},
    }


def _private_authorities() -> list[str]:
    """What the other workers trust beyond the public roots. On Linux, Chromium reads neither the
    system's bundle nor SSL_CERT_FILE."""
    system = ssl.create_default_context()
    with suppress(OSError):  # SSL_CERT_FILE took its place.
        system.load_verify_locations(ssl.get_default_verify_paths().openssl_cafile)
    trusted = set(system.get_ca_certs(binary_form=True))
    public = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)
    return [b64encode(certificate).decode() for certificate in trusted.difference(public)]


def _environment(folder: Path) -> dict[str, str | float | bool]:
    kept: dict[str, str | float | bool] = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("FRUGAL_") and not name.upper().endswith("_PROXY")
    }
    # A crash dump holds the page, and would otherwise be left among the user's own.
    return kept | {"BREAKPAD_DUMP_LOCATION": str(folder), "CHROME_CONFIG_HOME": str(folder)}
