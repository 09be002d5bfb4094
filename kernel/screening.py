"""The domain policy in routing: who may see a URL, and what a reload withdraws."""

import asyncio
import socket
import string
from ipaddress import ip_address
from urllib.parse import quote

from msgspec.structs import replace

from kernel import chain
from kernel.call import Attempt, Call
from kernel.config import Config, Provider
from protocol.capabilities import CAPABILITIES
from protocol.errors import Failure
from protocol.params import Params
from protocol.url_credentials import find_credential
from protocol.url_fragments import fragment_of, is_hash_route
from protocol.url_policy import (
    Address,
    DomainPolicy,
    Target,
    as_address,
    is_no_such_name,
    is_public,
    looks_private,
    matches,
    parse_exception,
    parse_url,
)

_DNS_WAIT_S = 5
_ARCHIVE = "web.archive.org"
_REDDIT = ("reddit.com", "redd.it")


def policy_for(config: Config, *providers: Provider) -> DomainPolicy:
    """A worker may reach the hosts that it owns, private or not."""
    policy: DomainPolicy = config.routing.domains
    hosts = [host.removeprefix("*.") for provider in providers for host in provider.hosts]
    if not hosts:
        return policy
    subdomains = [f"*.{host}" for host in hosts if not as_address(host)]
    return replace(policy, allow_private=(*policy.allow_private, *hosts, *subdomains))


def checked_host(config: Config, call: Call) -> str | None:
    """The host that the call would read, if any. Raises a Failure if the policy refuses it."""
    if (url := call.params.target_url) is None:
        return None
    target = parse_url(url)
    policy_for(config, *chain.owners_of(config, target.host)).check_target(target)
    return target.host


async def why_withheld(provider: Provider, url: str, policy: DomainPolicy) -> str | None:
    """Why the provider may not see the URL, if it may not.

    Raises a Failure if no provider may, but never for a hosted one, which is only ever skipped.
    """
    hosted = provider.is_hosted
    if provider.hosts or (provider.guards_addresses and not hosted):
        return None
    target = parse_url(url)
    if (hosted or provider.is_paid) and matches(target.host, _REDDIT):
        return "Reddit blocks hosted readers and has no open API, so the request would fail"
    if hosted and (why := _why_secret(url, target)):
        return f"it is hosted, and {why}"
    addresses = []
    try:
        addresses = await _resolve(target, _DNS_WAIT_S)
    except OSError as error:  # No answer is not "no such name": some networks have only a proxy.
        if hosted and is_no_such_name(error):
            return f"it is hosted, and {target.host} is not in DNS"
    try:
        if addresses:
            policy.dialable(target, addresses)
    except Failure as refusal:
        if hosted:
            return refusal.message
        raise
    if hosted and (looks_private(target.host) or not all(map(is_public, addresses))):
        return "it is hosted, and the URL is private"
    try:
        policy.check_delegated(target, addresses)
    except Failure as refusal:  # A worker that checks its own addresses may still manage.
        return refusal.message
    return None


async def archive_url(config: Config, url: str, time_left: float) -> str | None:
    """The page's address in the Internet Archive, unless asking for that would leak the URL."""
    target, policy = parse_url(url), config.routing.domains
    if target.host == _ARCHIVE or not policy.permits(_ARCHIVE) or _why_secret(url, target):
        return None
    if looks_private(target.host) or chain.owners_of(config, target.host):
        return None
    if policy.allow_private:  # Without an exception, only a public address could have answered.
        try:
            if not all(map(is_public, await _resolve(target, min(time_left, _DNS_WAIT_S)))):
                return None
        except OSError:  # Only a proxy knows the name, so go by the exceptions that spell it out.
            names = (parse_exception(entry).host for entry in policy.allow_private)
            if matches(target.host, (name for name in names if isinstance(name, str))):
                return None
    return f"https://{_ARCHIVE}/web/{quote(url.partition('#')[0], safe=string.punctuation)}"


async def _resolve(target: Target, wait_s: float) -> list[Address]:
    """Raises OSError."""
    async with asyncio.timeout(wait_s):
        found = await asyncio.get_running_loop().getaddrinfo(
            target.host, target.port, type=socket.SOCK_STREAM
        )
    return [ip_address(str(entry[4][0]).partition("%")[0]) for entry in found]


def _why_secret(url: str, target: Target) -> str | None:
    if found := "a password" if target.has_credentials else find_credential(url):
        return f"the URL holds {found}"
    if is_hash_route(fragment_of(url)):
        return "the page depends on the URL's #fragment, which is never sent to hosted providers"
    return None


def params_for(provider: Provider, params: Params) -> Params:
    """The request as the provider gets it."""
    # The provider's capability differs after a fallback, or if it owns the host.
    params = CAPABILITIES[provider.capability].convert(params)
    if (url := params.target_url) and "#" in url and provider.is_hosted and not provider.hosts:
        return replace(params, url=url.partition("#")[0])
    return params


def still_allowed(config: Config, old: Config, call: Call, answer: Attempt) -> bool:
    """Whether an answer that was fetched under `old` may be served under `config`."""
    if config is old:
        return True
    provider = config.workers.get(answer.provider)
    if not provider or provider.why_off:
        return False
    capability, policy = CAPABILITIES[answer.capability], policy_for(config, provider)
    try:
        host = checked_host(config, call)
        screened = capability.screen(answer.result, capability.convert(call.params), policy)
    except Failure:
        return False
    if host is None or screened != answer.result:
        return screened == answer.result
    # We no longer know which addresses were dialled, so any exception withdrawn may have mattered.
    if not set(old.routing.domains.allow_private) <= set(policy.allow_private):
        return False
    return provider in chain.providers_for(config, call, [provider.capability], host)
