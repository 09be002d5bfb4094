"""One provider's supervised workers without a kernel, for `frugal worker join`."""

from collections.abc import Callable

from msgspec.structs import replace

from kernel import screening
from kernel.config import Config, Provider
from kernel.supervision.supervisor import Supervisor
from protocol.messages import Reply, Request
from protocol.url_policy import DomainPolicy


class LocalWorker:
    """Make it inside the running loop. It starts a worker at once."""

    def __init__(self, config: Config, provider: Provider) -> None:
        self.provider, self.policy = provider, screening.policy_for(config, provider)
        self._supervisor = Supervisor(config, keep_warm=True)
        self._pool = self._supervisor.pool(provider.name)
        self._pool.warm()

    @property
    def calls(self) -> int:
        return self._pool.calls

    async def why_withheld(self, url: str, policy: DomainPolicy) -> str | None:
        """Raises a Failure if the policy refuses the target to every provider."""
        return await screening.why_withheld(self.provider, url, policy)

    async def exchange(self, make_request: Callable[[], Request]) -> Reply:
        """`make_request` runs once a worker is free. Raises WorkerLost."""
        connection, reply = await self._pool.borrow(), None
        try:
            request = make_request()
            params = screening.params_for(self.provider, request.params)
            return (reply := await connection.exchange(replace(request, params=params)))
        finally:
            self._pool.give_back(connection, answered=reply is not None)

    async def close(self) -> None:
        await self._supervisor.close()
