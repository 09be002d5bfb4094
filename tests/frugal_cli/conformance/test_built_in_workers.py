import tomllib
from concurrent.futures import ThreadPoolExecutor

from kernel.config import SHIPPED
from tests.support.conformance import check, rules
from tests.support.namespaces import unshare
from tests.workers.browser.kit import chromium

WORKERS = tomllib.loads(SHIPPED.read_text(encoding="utf-8"))["workers"]


def check_built_in(name):
    table = WORKERS[name]
    return check("--capability", table["capability"], "--", *table["command"], patience=5)


def test_every_adapter_keeps_every_rule():
    unshare()
    names = [name for name in WORKERS if name not in ("playwright", "readability")]
    with ThreadPoolExecutor(4) as threads:
        reports = dict(zip(names, threads.map(check_built_in, names), strict=True))

    for name, report in reports.items():
        assert not rules(report, "broken"), name
        # The mock server knows no provider's format; the adapters' own tests cover their results.
        assert rules(report, "not exercised").keys() <= {"results"}, name


def test_the_page_reader_keeps_every_rule():
    unshare()
    report = check_built_in("readability")

    assert rules(report, "passed").keys() == report.keys(), report


def test_the_browser_keeps_every_rule():
    unshare()
    chromium()
    report = check_built_in("playwright")

    assert rules(report, "passed").keys() == report.keys(), report
