"""Connections to SQLite and PostgreSQL: all that differs between the two."""

import os
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from kernel.config import Config
from kernel.ledger.schema import MIGRATIONS, VERSION

LOCK_WAIT_S = 2
_VERSION_TABLE = (
    "CREATE TABLE IF NOT EXISTS version (number BIGINT NOT NULL)",
    "INSERT INTO version SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM version)",
)


class LedgerError(Exception):
    """The ledger is locked, full, damaged or out of reach. The next use connects afresh."""


class Store(ABC):
    """One connection, opened on first use, for one thread at a time."""

    place: str
    _begin: tuple[str, ...]  # starts a transaction that excludes every other writer
    _errors: tuple[type[Exception], ...] = (OSError, sqlite3.Error)
    _placeholder = "?"
    _connection: Any = None

    @abstractmethod
    def _connect(self) -> Any: ...

    def was_replaced(self) -> bool:
        """Whether a new connection would reach a different ledger. Raises LedgerError."""
        return False

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            if self._connection is None:
                self._connection = self._connect()
                self._migrate()
            cursor = self._connection.execute(sql.replace("?", self._placeholder), values)
            return list(cursor.fetchall()) if cursor.description else []
        except self._errors as error:
            self.close()
            raise self._unusable(str(error).strip().partition("\n")[0]) from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            for statement in self._begin:
                self.run(statement)
            yield
            self.run("COMMIT")
        except BaseException:
            self.close()  # which rolls back
            raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(*self._errors):
                connection.close()

    def _unusable(self, cause: str) -> LedgerError:
        return LedgerError(f"the ledger ({self.place}) cannot be used: {cause}")

    def _migrate(self) -> None:
        if self._version() == VERSION:
            return
        with self.writing():
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    self.run(statement)
            self.run("UPDATE version SET number = ?", [VERSION])

    def _version(self) -> int:
        rows = self.run("SELECT number FROM version")
        if not rows or rows[0][0] > VERSION:
            raise OSError("it was written by a newer Frugal, or is damaged")
        return int(rows[0][0])


class SqliteStore(Store):
    _begin = ("BEGIN IMMEDIATE",)

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log, self._log_index = Path(f"{path}-wal"), Path(f"{path}-shm")
        self._opened_file: int | None = None
        self._opened_log: int | None = None
        self.place = str(path)

    def was_replaced(self) -> bool:
        if self._connection is None:
            return False
        if _inode(self._path) != self._opened_file:
            try:
                self._remove_stale_log(lambda: _inode(self._log) == self._opened_log)
            except OSError as error:
                raise self._unusable(str(error)) from error
            return True
        if _inode(self._log) != self._opened_log:
            # Reconnecting would pair a new log with the old one's index, and damage the file.
            raise self._unusable(f"{self._log.name} was removed while in use; restart Frugal")
        return False

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._create()
        # SQLite would take an emptied file for a new ledger, and so reset every budget.
        if not self._path.stat().st_size:
            raise OSError("the file is empty, so it was damaged")
        self._opened_file = _inode(self._path)
        connection = sqlite3.connect(
            self._path, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA schema_version").fetchall()  # The first read opens the log.
        self._opened_log = _inode(self._log)
        return connection

    def _remove_stale_log(self, is_stale: Callable[[], bool]) -> None:
        """SQLite finds its write-ahead log by name, and would apply an old file's to a new one."""
        if self._log.exists() or self._log_index.exists():
            from filelock import FileLock  # Slow to import, and seldom needed.

            with FileLock(f"{self._path}.lock", timeout=LOCK_WAIT_S, mode=0o600):
                if is_stale():
                    self._log_index.unlink(missing_ok=True)
                    self._log.unlink(missing_ok=True)

    def _create(self) -> None:
        """Build it in a temporary folder and link it in, so that no kernel sees it half made."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path.parent) as aside:
            draft = Path(aside, "draft")
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript(";".join((*_VERSION_TABLE, "PRAGMA journal_mode = WAL")))
            self._remove_stale_log(lambda: not self._path.exists())
            with suppress(FileExistsError):
                os.link(draft, self._path)


class PostgresStore(Store):
    _begin = ("BEGIN", "SELECT pg_advisory_xact_lock(hashtext('frugal ledger'))")
    _placeholder = "%s"
    place = "PostgreSQL"  # The URL may hold a password.

    def __init__(self, url: str) -> None:
        self._url = url

    def _connect(self) -> Any:
        try:
            import psycopg
        except ImportError:
            raise OSError("Frugal was installed without its `postgres` extra") from None
        self._errors = (OSError, psycopg.Error)
        wait_ms = LOCK_WAIT_S * 1000
        try:
            connection = psycopg.connect(
                self._url,
                autocommit=True,
                client_encoding="utf8",  # From a SQL_ASCII database, names would come as bytes.
                connect_timeout=LOCK_WAIT_S,
                tcp_user_timeout=wait_ms,
            )
        except psycopg.ProgrammingError:  # Its message quotes the URL.
            raise OSError("ledger.url is not a valid PostgreSQL URL") from None
        connection.execute(f"SET lock_timeout = {wait_ms}")
        # A kernel that freezes in a transaction must not hold the lock against the others.
        connection.execute(f"SET idle_in_transaction_session_timeout = {wait_ms * 2}")
        connection.execute(";".join((*self._begin, *_VERSION_TABLE, "COMMIT")))
        return connection


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def ledger_path(config: Config) -> Path:
    return config.home / "ledger.db"


def open_store(config: Config) -> Store:
    if config.ledger.url:
        return PostgresStore(config.ledger.url)
    return SqliteStore(ledger_path(config))
