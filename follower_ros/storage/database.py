"""One SQLite file of a store: held by one process, versioned, and durable at every commit."""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from follower_ros.core.privacy import private_file, private_folder, restrict
from follower_ros.core.settings import expanded
from follower_ros.errors import StoreError

_APPLICATION_ID = 0x464F4C57  # "FOLW"
_BUSY_SECONDS = 5
_PAGES_A_STEP = 4096

Migration = str | Callable[[sqlite3.Connection], None]


def is_in_use(path: Path) -> bool:
    """Whether some process has it open for writing."""
    try:
        with path.with_suffix(".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class Database:
    """`versions[i]` is the SQL, or function, that takes the file from format version i to i + 1.

    Entries are only ever appended, and statements end with a semicolon and a line break.
    A `readonly` database takes no lock and changes nothing, so it can be opened beside a running
    node. It sees the file as it was at that moment, through a migrated copy if that is older.
    """

    def __init__(
        self, path: Path, versions: Sequence[Migration], *, readonly: bool = False
    ) -> None:
        self.path = expanded(path)
        self._damage: StoreError | None = None
        self._open = ExitStack()
        try:
            with self._reporting("open"):
                if readonly:
                    self._connect_readonly(versions)
                else:
                    self._connect(versions)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._open.close()

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        """The rows of a query, read as they are needed."""
        with self._reporting("read"):
            yield from self._connection.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of a query's first row, or None."""
        with self._reporting("read"):
            row = self._connection.execute(sql, values).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Everything executed inside is on disk afterwards, or nothing is."""
        if self._damage:
            raise self._damage
        with self._reporting("write"):
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                yield self._connection
                self._connection.execute("COMMIT")
            finally:
                self._connection.rollback()

    def used_bytes(self) -> int:
        """The size of the contents. The file also has free pages, which are used again."""
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    def scrub(self, rewrite: bool = False) -> bool:
        """Clear the write-ahead log, which keeps what was deleted. False if a reader prevents it.

        Deleted rows are overwritten at once, but SQLite can leave fragments of a row in a page
        that it has rearranged. To `rewrite` the whole file removes those too.
        """
        with self._reporting("write"):
            # Beside a reader, each rewrite would only add a copy of the file to the log.
            cleared = self._clear_log()
            if cleared and rewrite:
                self._connection.execute("VACUUM")
                return self._clear_log()
            return cleared

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy as one file."""
        with self._reporting("copy"), closing(sqlite3.connect(private_file(path))) as copy:
            # In steps, between which a signal can end it.
            self._connection.backup(copy, pages=_PAGES_A_STEP, progress=lambda *_: None)
            copy.execute("PRAGMA journal_mode = DELETE")

    def problems(self) -> list[str]:
        """What SQLite's own check of every page finds."""
        return [line for (line,) in self.rows("PRAGMA integrity_check(10)") if line != "ok"]

    def damaged(self, reason: object) -> StoreError:
        """The error to raise. Nothing more is written, so that what is left can be rescued."""
        self._damage = StoreError(
            f"{self.path} is damaged ({reason}) and was left as it is. Put a backup in its "
            "place, or move the store's folder away to start anew."
        )
        return self._damage

    def _clear_log(self) -> bool:
        """It does not wait for readers, since a backup may read for minutes."""
        self._connection.execute("PRAGMA busy_timeout = 0")
        try:
            return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self._connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _connect(self, versions: Sequence[Migration]) -> None:
        if self.path.parent.is_file():
            raise StoreError(f"{self.path.parent} is a file, and a store is a folder.")
        private_folder(self.path.parent)
        lock = self._open.enter_context(private_file(self.path.with_suffix(".lock")).open("a"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"Another process is using {self.path}. Stop it, or use another store."
            ) from None
        # SQLite gives the files that it makes beside a database the mode of that database.
        private_file(self.path)
        for beside in self.path.parent.glob(f"{self.path.name}-*"):
            restrict(beside)
        self._connection = self._connected(f"{self.path.resolve().as_uri()}?mode=rwc")
        version = self._version(len(versions))
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
            self._connection.execute(f"PRAGMA {pragma}")
        self._migrate(versions, version)

    def _connect_readonly(self, versions: Sequence[Migration]) -> None:
        if not self.path.is_file():
            raise StoreError(f"There is no {self.path}.")
        self._connection = self._connected(f"{self.path.resolve().as_uri()}?mode=ro")
        self._connection.execute("BEGIN")
        version = self._version(len(versions))
        if version == 0:
            raise StoreError(f"{self.path} is empty.")
        if version < len(versions):
            original, self._connection = self._connection, self._connected("")  # a temporary file
            original.backup(self._connection)
            self._migrate(versions, version)

    def _connected(self, address: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        self._open.callback(connection.close)
        connection.execute("PRAGMA trusted_schema = OFF")
        return connection

    def _migrate(self, versions: Sequence[Migration], version: int) -> None:
        # Begun also when there is nothing to do: it shows at the start that the file is writable.
        with self.transaction() as connection:
            if version < len(versions):
                for migration in versions[version:]:
                    if callable(migration):
                        migration(connection)
                    else:
                        for statement in migration.split(";\n"):
                            connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {len(versions)}")

    def _version(self, latest: int) -> int:
        has_tables = self.value("SELECT count(*) FROM sqlite_master")
        if has_tables and self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise StoreError(f"{self.path} was not written by follower_ros.")
        version = int(self.value("PRAGMA user_version"))
        if version > latest:
            raise StoreError(
                f"{self.path} has format version {version}, and this follower_ros reads up to "
                f"{latest}. Update follower_ros."
            )
        return version

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if type(error) is sqlite3.DatabaseError:  # its subclasses are not about corruption
                raise self.damaged(error) from error
            reason = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot {verb} {self.path}: {reason}.") from error
