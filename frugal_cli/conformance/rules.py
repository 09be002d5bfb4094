"""One experiment for each rule. Each returns, or raises RuleBroken or NotExercised."""

from collections import Counter
from itertools import count

import msgspec

from frugal_cli.conformance.mock_server import MockServer, Mode
from frugal_cli.conformance.worker_under_test import RuleBroken, WorkerUnderTest
from kernel import Launch
from protocol.capabilities import Capability
from protocol.errors import Cause, ErrorKind, Failure
from protocol.messages import CANCEL_GRACE_S, Cancel, Reply, Request, Stop
from protocol.results import Hit, Hits, Result
from protocol.url_policy import DomainPolicy, parse_url

_START_S = 20.0
_ANSWER_S = 10.0
_SHORT_ANSWER_S = 1.5
_TWO_HEARTBEATS_S = 3.0
_GRACE_S = CANCEL_GRACE_S + 0.2  # The kernel checks five times a second.
_CANNOT_HANG = "it does not call the mock server, so no request could be made to hang"


class NotExercised(Exception):
    """The experiment proved nothing either way."""


class Experiments:
    """Share one worker for as long as it behaves. `ask_for` is a query or URL that it can serve."""

    def __init__(
        self,
        launch: Launch,
        mock_server: MockServer,
        capability: Capability,
        ask_for: str | None,
        time_scale: float,
    ) -> None:
        self._launch, self._mock_server, self._time_scale = launch, mock_server, time_scale
        self._capability, self._ask_for = capability, ask_for
        self._numbers = count(1)
        self._worker: WorkerUnderTest | None = None

    @property
    def worker(self) -> WorkerUnderTest:
        return self._worker or self._start()

    def close_worker(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def handshake(self) -> None:
        self._start()

    def replies(self) -> None:
        reply = self._reply_to(self._ask("answer"))
        name, field = self._capability.name, self._capability.reply_field
        if not reply.error and not getattr(reply, field):
            raise RuleBroken(f"its reply to a {name} request holds no `{field}` or `error`")

    def results(self) -> None:
        self._mock_server.begin("answer")
        self.worker.send(request := self._request(_ANSWER_S))
        reply = self._reply_to(request.id)
        if self.worker.losses:
            raise RuleBroken(f"the kernel leaves out {self.worker.losses[0]}")
        if reply.search:
            for hit in reply.search.hits:
                self._check_hit(hit, request)
        elif reply.result:
            self._screen(reply.result, request)
        if not reply.result or reply.result.is_empty:
            got = f"an error ({reply.error.message[:120]})" if reply.error else "no hits"
            option = "--url" if self._capability.has_target else "--query"
            option = "--answer" if self._mock_server.requests else option
            raise NotExercised(f"it replied with {got}; give it something to find with {option}")

    def errors(self) -> None:
        error = self._reply_to(self._ask("fail")).error
        if not error:
            if self._mock_server.requests:
                raise RuleBroken("the mock server answered 503, and it replied with no `error`")
            raise NotExercised("it does not call the mock server, so it could not be made to fail")
        for name, word, known in ("kind", error.kind, ErrorKind), ("cause", error.cause, Cause):
            if word not in list(known):
                raise RuleBroken(f"its error's `{name}` is {word[:40]!r}, not {' or '.join(known)}")
        if not error.message.strip():
            raise RuleBroken("its error's `message` is empty")

    def once(self) -> None:
        self._reply_to(self._ask("fail"))
        if not (requests := Counter(self._mock_server.requests)):
            raise NotExercised(
                "it does not call the mock server, so its requests cannot be counted"
            )
        if (times := max(requests.values())) > 1:
            raise RuleBroken(f"after a 503 it sent the same request {times} times")

    def deadline(self) -> None:
        request_id = self._ask("hang", _SHORT_ANSWER_S)
        self._reply_to(request_id, _SHORT_ANSWER_S)
        if not self._mock_server.requests:
            raise NotExercised(_CANNOT_HANG)

    def concurrency(self) -> None:
        first = self._ask("hang")
        if self._hangs(first):
            requests, second = len(self._mock_server.requests), self._ask()
            began = self.worker.wait_until(
                lambda: len(self._mock_server.requests) > requests or second in self.worker.replies,
                _ANSWER_S / 2,
            )
            if not began or first in self.worker.replies:
                raise RuleBroken("a second request waited for the first; pass --serial if it must")
            self._mock_server.begin("answer")
            self._reply_to(first)
            self._reply_to(second)
            return
        # No request can be made to hang, but replies out of order also prove concurrency.
        asked = [self._ask() for _ in range(8)]
        self.worker.send(Cancel(asked[-1]))
        for request_id in asked:
            self._reply_to(request_id)
        if list(self.worker.replies)[-len(asked) :] == asked:
            raise NotExercised(f"{_CANNOT_HANG}; it answered {len(asked)} at once, in order")

    def cancel(self) -> None:
        request_id = self._ask("hang")
        if not (hangs := self._hangs(request_id)):
            request_id = self._ask()
        self.worker.send(Cancel(request_id))
        if not self.worker.wait_until(lambda: request_id in self.worker.replies, _GRACE_S):
            raise RuleBroken("it did not reply within a second of a cancel")
        was_cancelled = self.worker.replies[request_id].cancelled
        self.worker.send(Cancel(request_id))  # A cancel may cross the reply.
        self._reply_to(self._ask("answer"))
        if not hangs and not was_cancelled:
            raise NotExercised(_CANNOT_HANG)

    def heartbeat(self) -> None:
        self._await_heartbeats("idle")

    def busy_heartbeat(self) -> None:
        request_id = self._ask("hang")
        if not self._hangs(request_id):
            raise NotExercised(_CANNOT_HANG)
        self._await_heartbeats("waiting for its provider")
        self._mock_server.begin("answer")
        self._reply_to(request_id)

    def unknown_fields(self) -> None:
        self._mock_server.begin("answer")
        extra = {"added_later": {"values": [1, 2.5, None, "text"]}}
        fields = msgspec.to_builtins(self._request(_ANSWER_S)) | extra
        self.worker.send_fields({"type": "added_later"} | extra)
        self.worker.send_fields(fields | {"params": extra | fields["params"]})
        extended = self._reply_to(fields["id"])
        if extended.error and not self._reply_to(self._ask()).error:
            raise RuleBroken(f"a new field made it fail: {extended.error.message[:120]}")

    def stop(self) -> None:
        self.worker.send(Stop("the check is over"))
        self._await_exit("a stop")

    def parent(self) -> None:
        self._start(orphanable=True).end_stdin()
        self._await_exit("the end of its stdin")

    def _screen(self, result: Result, request: Request) -> Result:
        """As the kernel does before it passes a result on."""
        if not isinstance(result, self._capability.result):
            raise RuleBroken(f"its reply holds no {self._capability.name} result")
        try:
            return self._capability.screen(result, request.params, request.policy)
        except Failure as failure:
            raise RuleBroken(f"the kernel refuses its result: {failure}") from None

    def _check_hit(self, hit: Hit, request: Request) -> None:
        dropped = f"the kernel drops the hit {hit.url[:80]!r}"
        try:
            parse_url(hit.url)  # As the kernel does under any domain filter.
        except Failure as failure:
            raise RuleBroken(f"{dropped}: {failure}") from None
        if self._screen(Hits([hit]), request).is_empty:
            raise RuleBroken(f"{dropped}: percent-encode what is not printable")

    def _start(self, *, orphanable: bool = False) -> WorkerUnderTest:
        self.close_worker()
        self._worker = worker = WorkerUnderTest(
            self._launch, self._time_scale, orphanable=orphanable
        )
        if not worker.wait_until(lambda: worker.has_greeted, _START_S):
            raise RuleBroken(f"it sent no `hello` within {_START_S:g} s", "handshake")
        return worker

    def _request(self, seconds: float) -> Request:
        # Requests that must reach the mock server are unique, in case the worker has a cache.
        number, is_answered = next(self._numbers), self._mock_server.mode == "answer"
        if self._capability.has_target:
            value = (is_answered and self._ask_for) or f"{self._mock_server.url}/page-{number}"
        else:
            query = self._ask_for or "test"
            value = query if is_answered else f"{query} {number}"
        params = self._capability.make_params(value)
        policy = DomainPolicy(allow_private=(f"127.0.0.1:{self._mock_server.server_port}",))
        return Request(
            f"check-{number}", params, int(seconds * self._time_scale * 1000), 0.0, policy
        )

    def _ask(self, mode: Mode | None = None, seconds: float = _ANSWER_S) -> str:
        if mode:
            self._mock_server.begin(mode)
        self.worker.send(request := self._request(seconds))
        return request.id

    def _reply_to(self, request_id: str, seconds: float = _ANSWER_S) -> Reply:
        if not self.worker.wait_until(lambda: request_id in self.worker.replies, seconds + 0.2):
            raise RuleBroken("it did not reply within the request's `timeout_ms`")
        return self.worker.replies[request_id]

    def _hangs(self, request_id: str) -> bool:
        """Wait until the request has reached the mock server, or was answered without it."""
        replies = self.worker.replies
        self.worker.wait_until(
            lambda: self._mock_server.requests or request_id in replies, _ANSWER_S
        )
        return request_id not in replies

    def _await_heartbeats(self, state: str) -> None:
        # Two, since the first may have been on its way already.
        wanted = self.worker.heartbeats + 2
        if not self.worker.wait_until(lambda: self.worker.heartbeats >= wanted, _TWO_HEARTBEATS_S):
            raise RuleBroken(f"it does not send a heartbeat every second while {state}")

    def _await_exit(self, after: str) -> None:
        # The extra half second is for the reaper to check for descendants.
        if not self.worker.wait_until(lambda: self.worker.has_exited, _GRACE_S + 0.5):
            raise RuleBroken(f"it was still running a second after {after}")
        self.close_worker()
