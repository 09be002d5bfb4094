"""The one check under every fetch of a caller's URL."""

from ipaddress import IPv4Address

from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import Address, DomainPolicy, Target, looks_private
from workers.net import dns

_SOME_PRIVATE_ADDRESS = IPv4Address(0)


async def checked_addresses(target: Target, policy: DomainPolicy) -> list[Address]:
    """The addresses that may be dialled for `target`. Dial these, never the name again."""
    policy.check_target(target)
    try:
        addresses = await dns.resolve(target.host)
    except OSError as error:
        if dns.does_not_exist(error):
            message = f"the name {target.host} does not exist in DNS"
            raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET) from None
        message = f"DNS did not answer for {target.host}"
        raise Failure(ErrorKind.TRANSIENT, message, Cause.TARGET) from None

    # `localhost` is 127.0.0.1 and ::1, and an exception for either should be enough.
    passed, refusals = [], []
    for address in addresses:
        try:
            policy.check_address(target, address)
            passed.append(address)
        except Failure as refusal:
            refusals.append(refusal)
    if not passed:
        raise refusals[0]
    return passed


async def check_for_proxy(target: Target, policy: DomainPolicy) -> None:
    """Judge a target that a proxy will resolve and dial for us."""
    policy.check_target(target)
    try:
        addresses = await dns.resolve(target.host)
    except OSError:
        # Behind many proxies only the proxy has public DNS. The spelling is all there is to judge.
        if looks_private(target.host):
            policy.check_address(target, _SOME_PRIVATE_ADDRESS)
        return
    for address in addresses:  # The proxy may choose any of them.
        policy.check_address(target, address)
