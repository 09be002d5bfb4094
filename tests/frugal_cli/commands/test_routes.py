from tests.frugal_cli.commands.kit import frugal, providers
from tests.support.frugal import write_config


def chain(capability, env=None):
    steps = frugal("routes", "--json", env=env).json[capability]["chain"]
    return {step["provider"]: step for step in steps}


def test_routes_gives_the_order_the_prices_and_why_others_are_out(searxng, serper):
    policy = '[routing.search]\norder = ["serper"]\ndeny = ["wikipedia"]'
    others = {name: {"base_url": searxng.url("")} for name in ("brave", "wikipedia")}
    write_config(providers(searxng, serper), policy, {"workers": others})

    lines = [
        " ".join(line.split())
        for line in frugal("routes", "search", env=serper.env).out.splitlines()
    ]

    assert lines[0] == "search (serper first, then cheap)"
    assert lines[2:4] == ["1 serper $0.001", "2 searxng free"]
    assert "- brave $0.005 skipped: BRAVE_API_KEY is not set" in lines
    assert "- wikipedia free skipped: denied by routing.search.deny" in lines


def test_routes_knows_what_earlier_commands_spent_and_who_rests(searxng, serper):
    write_config(providers(searxng, serper), "[budget]\ndaily_usd = 0.0015\n[limits]\nretries = 0")
    searxng.fail("rate_limit")
    frugal("search", "tides", env=serper.env)

    report = frugal("routes", "--json", env=serper.env).json

    out = {step["provider"]: step["out"] for step in report["search"]["chain"]}
    assert "daily budget reached" in out["serper"]
    assert "cooling down" in out["searxng"]
    which = {"name": "daily", "period": "daily", "caller": None, "provider": None, "default": False}
    assert report["budgets"] == [
        which | {"limit_usd": 0.0015, "used_usd": 0.001, "left_usd": 0.0005}
    ]


def test_routes_shows_the_default_cap_and_each_callers_budget():
    write_config('[http.tokens]\nci = "CI_TOKEN"\n[budget.callers.ci]\nmonthly_usd = 2.5')

    assert frugal("routes", "search").out.splitlines()[-3:-1] == [
        "$5 left of the default daily budget of $5",
        "$2.50 left of the caller ci monthly budget of $2.50",
    ]


def test_playwright_is_out_without_a_browser(tmp_path):
    write_config({"workers": {"playwright": {"options": {"executable": str(tmp_path / "no")}}}})

    assert "no browser at" in chain("browse")["playwright"]["out"]


def test_workers_outside_the_usual_chain_are_listed_as_such():
    own = {"capability": "extract", "command": ["true"]}
    write_config({"workers": {"a": own | {"pinned_only": True}, "b": own | {"hosts": ["b.test"]}}})

    steps = chain("extract")

    assert (steps["a"]["out"], steps["b"]["out"]) == ("only when pinned", "only for b.test")


def test_a_budget_that_cannot_be_checked_keeps_paid_providers_out(serper, home):
    write_config(providers(serper), "[budget]\ndaily_usd = 1")
    (home / "ledger.db").write_text("not a database, though long enough to look like one")

    done = frugal("routes", "search", env=serper.env)

    assert "skipped: its budget cannot be checked" in done.out
    assert "cannot be used" in done.err


def test_routes_shows_who_is_out_for_having_no_key(searxng):
    hosted = {"wikipedia": {"base_url": searxng.url(""), "hosted": True}}
    write_config({"workers": hosted}, "routing.keyless = false")
    assert chain("search")["wikipedia"]["out"] == "denied by routing.keyless = false"


def test_routes_says_how_to_enable_a_provider_that_an_upgrade_held_back(home):
    # Written without the test kit, which names every provider. No command here calls one.
    (home / "supervisor.toml").write_text('[routing.search]\ndeny = ["youcom-free"]')
    command = "frugal config set workers.keenable.enabled true"

    held, out = chain("search")["keenable"], frugal("routes", "search").out

    assert held["out"] == (
        "added by an upgrade, and off until you enable it, because your config denies youcom-free"
    )
    assert held["enable_with"] == command and f"  {command}\n" in out
    assert command in frugal("keys", "set", "keenable", stdin=b"a-key").out
    assert frugal(*command.split()[1:]).status == 0
    after = chain("search")
    assert after["keenable"]["position"] and not after["tavily-free"]["position"]
