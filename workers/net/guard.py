"""The one check under every fetch of a caller's URL."""

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure, is_shortage, out_of_resources
from protocol.url_policy import Address, DomainPolicy, Target, is_no_such_name
from workers.net import dns


async def checked_addresses(target: Target, policy: DomainPolicy) -> list[Address]:
    """The addresses that may be dialled for `target`. Dial these, never the name again."""
    policy.check_target(target)
    try:
        addresses = await dns.resolve(target.host)
    except OSError as error:
        if is_shortage(error):
            raise out_of_resources() from None
        if is_no_such_name(error):
            message = f"the name {target.host} does not exist in DNS"
            code = ErrorCode.NO_SUCH_HOST
            raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET, code=code) from None
        message = f"DNS did not answer for {target.host}"
        raise Failure(ErrorKind.TRANSIENT, message, Cause.TARGET) from None
    return policy.dialable(target, addresses)


async def check_for_proxy(target: Target, policy: DomainPolicy) -> None:
    """Judge a target that a proxy will resolve and dial for us."""
    policy.check_target(target)
    try:
        addresses = await dns.resolve(target.host)
    except OSError:
        addresses = []
    policy.check_delegated(target, addresses)
