"""The domain policy, on the way out and on the way back: who may see a URL, what may return."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import ip_address

from msgspec.structs import replace

from kernel import chain
from kernel.call import Call, RouteResult
from kernel.config import Config, Provider
from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import PageParams, SearchParams
from protocol.results import Hit, Hits, Page
from protocol.url_policy import (
    MAX_URL_CHARS,
    DomainPolicy,
    Target,
    as_address,
    is_public,
    looks_private,
    matches,
    parse_url,
)

_DNS_WAIT_S = 5
_NO_SUCH_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))


def policy_for(config: Config, *providers: Provider) -> DomainPolicy:
    """A worker may reach the hosts that it owns, private or not."""
    policy: DomainPolicy = config.routing.domains
    hosts = [host.removeprefix("*.") for provider in providers for host in provider.hosts]
    if not hosts:
        return policy
    subdomains = [f"*.{host}" for host in hosts if not as_address(host)]
    return replace(policy, allow_private=(*policy.allow_private, *hosts, *subdomains))


def checked_host(config: Config, call: Call) -> str:
    """The host that the call would read, if any. Raises a Failure if the policy refuses it."""
    if isinstance(call.params, SearchParams):
        return ""
    target = parse_url(call.params.url)
    policy_for(config, *chain.owners_of(config, target.host)).check_target(target)
    return target.host


async def why_withheld(provider: Provider, target: Target, policy: DomainPolicy) -> str:
    """Why the provider may not see the URL, or empty. Raises a Failure if nobody may."""
    hosted = provider.is_hosted and not provider.hosts
    if provider.hosts or (provider.guards_addresses and not hosted):
        return ""
    if hosted and target.has_credentials:
        return "it is hosted, and the URL holds a password"
    addresses = []
    try:
        async with asyncio.timeout(_DNS_WAIT_S):
            found = await asyncio.get_running_loop().getaddrinfo(
                target.host, target.port, type=socket.SOCK_STREAM
            )
        addresses = [ip_address(str(entry[4][0]).partition("%")[0]) for entry in found]
    except OSError as error:  # No answer is not "no such name": some networks have only a proxy.
        if hosted and error.errno in _NO_SUCH_NAME:
            return f"it is hosted, and {target.host} is not in DNS"
    for address in addresses:
        policy.check_address(target, address)
    if hosted and (looks_private(target.host) or not all(map(is_public, addresses))):
        return "it is hosted, and the URL is private"
    return ""


def permits_hit(hit: Hit, params: SearchParams, policy: DomainPolicy) -> bool:
    if not (params.include_domains or params.exclude_domains or policy.allow or policy.deny):
        is_web = hit.url.lower().startswith(("http://", "https://"))
        return is_web and hit.url.isprintable() and len(hit.url) <= MAX_URL_CHARS
    with suppress(Failure):
        host = parse_url(hit.url).host
        wanted = not params.include_domains or matches(host, params.include_domains)
        return wanted and not matches(host, params.exclude_domains) and policy.permits(host)
    return False


def screen_hits(found: Hits, params: SearchParams, policy: DomainPolicy) -> Hits:
    kept: list[Hit] = []
    for hit in found.hits:
        if len(kept) == params.max_results:
            break
        if permits_hit(hit, params, policy):
            kept.append(hit)
    return replace(found, hits=kept)


def screen_page(page: Page, params: PageParams, policy: DomainPolicy) -> Page:
    """Keep the formats asked for. Raises a Failure for a forbidden redirect or a blank page."""
    if page.url != params.url and page.url.lower().startswith("http"):
        policy.check_url(page.url)
    # Plain text is valid Markdown and Markdown is readable text, so a worker may send either.
    offered = {
        "markdown": page.markdown or page.text,
        "text": page.text or page.markdown,
        "html": page.html,
        "links": page.links or [],
    }
    kept = {name: offered[name] if name in params.formats else None for name in offered}
    contents = [kept[name] for name in params.formats if name != "links"]
    if contents and not any(text and not str(text).isspace() for text in contents):
        raise Failure(ErrorKind.PERMANENT, "the page came back blank", Cause.TARGET)
    return replace(page, url=page.url or params.url, **kept)


def still_allowed(config: Config, old: Config, call: Call, routed: RouteResult) -> bool:
    """Whether an answer that was got under `old` may be served under `config`."""
    if config is old:
        return True
    assert routed.answer
    provider, result = config.workers.get(routed.answer.provider), routed.answer.result
    if not provider or provider.missing:
        return False
    if provider.name in config.routing.policy(provider.capability).deny:
        return False
    policy = policy_for(config, provider)
    if isinstance(call.params, SearchParams):
        assert isinstance(result, Hits)
        return all(permits_hit(hit, call.params, policy) for hit in result.hits)
    assert isinstance(result, Page)
    # We no longer know which addresses were dialled, so any exception withdrawn may have mattered.
    if not set(old.routing.domains.allow_private) <= set(policy.allow_private):
        return False
    try:
        screen_page(result, call.params, policy)
        host = checked_host(config, call)
    except Failure:
        return False
    return provider in chain.candidates(config, call, [provider.capability], host)
