"""One request from a remote kernel: checked by this machine's own rules, then sent on once."""

import time

from msgspec.structs import replace

from frugal_cli.remote_worker.lease import Lease
from kernel import LocalWorker, WorkerLost, format_usd, redact, to_nanos
from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.messages import Reply, Request
from protocol.results import Result
from protocol.url_policy import DomainPolicy, matches

# The worker must time out first, because only it can tell the target's fault from the provider's.
_TIMEOUT_SHARE = 0.95


class Relay:
    def __init__(self, worker: LocalWorker) -> None:
        self.is_stopping = False
        self._worker, self._provider = worker, worker.provider

    async def answer(self, lease: Lease, request: Request) -> Result:
        began = time.monotonic()
        self._check_wanted(lease)
        self._check_capability_and_price(request)
        request = replace(request, policy=await self._policy_for(request))

        def with_time_left() -> Request:
            self._check_wanted(lease)
            left_ms = request.timeout_ms * _TIMEOUT_SHARE - (time.monotonic() - began) * 1000
            return replace(request, timeout_ms=max(1, int(left_ms)))

        try:
            reply = await self._worker.exchange(with_time_left)
        except WorkerLost as lost:
            message = f"its worker failed: {lost}"
            raise Failure(lost.kind, message, Cause.DECLINED, cost_uncertain=lost.sent) from None
        return self._read(reply)

    def _check_wanted(self, lease: Lease) -> None:
        if self.is_stopping:
            raise Failure(ErrorKind.TRANSIENT, "its remote worker is stopping", Cause.DECLINED)
        if not lease.holds(time.time()):
            message = "not sent: the connection to its remote worker had stalled"
            raise Failure(ErrorKind.TRANSIENT, message, Cause.DECLINED)

    def _check_capability_and_price(self, request: Request) -> None:
        provider = self._provider
        if request.params.capability != provider.capability:
            raise declined(f"on its own machine, {provider.name} is for {provider.capability}")
        # A kernel that took it for free would retry it, and keep it out of every budget.
        if provider.cost_per_call > to_nanos(request.max_cost_usd):
            raise declined(
                f"on its own machine, {provider.name} costs {format_usd(provider.cost_per_call)}"
                f" per call; set workers.{provider.name}.cost_per_call to that for the kernel too"
            )

    async def _policy_for(self, request: Request) -> DomainPolicy:
        """Both machines' domain rules apply, but only this one can open its own network."""
        provider, own = self._provider, self._worker.policy
        allow = _allowed_by_both(request.policy.allow, own.allow)
        policy = DomainPolicy(allow, request.policy.deny + own.deny, own.allow_private)
        if (url := request.params.target_url) is not None:
            try:
                target = own.check_url(url)
                withheld = await self._worker.why_withheld(url, policy)
            except Failure as refusal:  # Not fatal: another provider may take the URL.
                withheld = refusal.message
            if not withheld and provider.hosts and not matches(target.host, provider.hosts):
                withheld = f"it reads only {', '.join(provider.hosts)}"
            if withheld:
                raise declined(f"not sent, by the rules of its own machine: {withheld}")
        return policy

    def _read(self, reply: Reply) -> Result:
        """The kernel does not know this machine's keys, so they are hidden here."""
        secrets = self._provider.secrets
        if result := reply.result:
            return replace(result, warnings=[redact(text, secrets) for text in result.warnings])
        if reply.error:
            raise replace(reply.error, message=redact(reply.error.message, secrets)).as_failure()
        raise Failure(ErrorKind.UNKNOWN, "its worker cancelled the request", cost_uncertain=True)


def _allowed_by_both(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    """An empty list allows everything. With disjoint lists, no URL gets this far."""
    common = [p for p in one if matches(p, other)] + [p for p in other if matches(p, one)]
    return tuple(common) or one or other
