"""No upgrade may widen who sees queries: which of the providers added later must wait. Pure."""

from collections.abc import Mapping

from msgspec.structs import replace

from kernel.config.files import Table
from kernel.config.schema import Config, Provider


def unshadowed(shipped: Mapping[str, Table], user: Mapping[str, Table]) -> dict[str, Table]:
    """The built-in tables, except any added later under a name that a user's own worker has.

    Merged with such a table, theirs would inherit an address and a key that it never asked for.
    """
    taken = set()
    for name, table in user.items():
        if "capability" in table and table.keys() & {"command", "remote_keys", "api", "mcp"}:
            taken.add(name)
        if isinstance(aliases := table.get("aliases"), list):  # The loader refuses anything else.
            taken |= {str(alias).strip().lower() for alias in aliases} - {name}
    return {
        name: table
        for name, table in shipped.items()
        if name not in taken or table.get("generation", 1) == 1
    }


def hold_back(config: Config, shipped: Mapping[str, Provider], user: Mapping[str, Table]) -> Config:
    """`shipped` has the providers as they would be with no config and no keys."""
    workers = dict(config.workers)
    for provider in config.callable_providers():
        if why := _why_held(provider, config, shipped, user):
            denial = f"added by an upgrade, and off until you enable it, because your config {why}"
            workers[provider.name] = replace(provider, denial=denial, needs_opt_in=True)
    return replace(config, workers=workers)


def _why_held(
    provider: Provider, config: Config, shipped: Mapping[str, Provider], user: Mapping[str, Table]
) -> str | None:
    """What in the user's config shows that they may not want this provider, which is newer."""
    new = shipped.get(provider.name)
    if not new or new.generation == 1 or not new.is_keyless:
        return None
    is_named = new.name in config.routing.policy(new.capability).order
    if is_named or user.get(new.name, {}).get("enabled"):
        return None
    for name, now in config.workers.items():
        old = shipped.get(name, now)
        is_peer = old.is_keyless and old.capability == new.capability
        # Who denied a company with a key did not mean to use it without one.
        if old.generation >= new.generation or not (is_peer or old.base_url == new.base_url):
            continue
        if name in config.routing.policy(now.capability).deny:
            return f"denies {name}"
        if user.get(name, {}).get("enabled") is False:
            return f"disables {name}"
        if (now.pinned_only, now.hosts) != (old.pinned_only, old.hosts):
            return f"restricts {name}"
        # The remaining signs say only that queries should not go to the default addresses.
        if not _is_moved(provider, new) and _is_moved(now, old):
            return f"gives {name} another address or command"
    if not config.routing.keyless and not _is_moved(provider, new):
        return "has routing.keyless = false"  # Its key may be in the shell for another program.
    return None


def _is_moved(provider: Provider, shipped: Provider) -> bool:
    has_other_worker = provider.command != shipped.command
    return has_other_worker or provider.base_url != shipped.base_url
