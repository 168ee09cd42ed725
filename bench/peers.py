"""Runs a peer on CSV files of the tables, in a process of its own that a timeout can end."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from harness import Bench
from report import duration

# A table as Desbordante takes it: the path, the separator, and whether there is a header.
CsvTable = tuple[str, str, bool]


@dataclass(frozen=True)
class PeerRun:
    seconds: float
    result: int | None  # None if it reached the timeout

    def format_duration(self) -> str:
        return self._get_prefix() + duration(self.seconds)

    def format_ratio(self, seconds: float) -> str:
        return f"{self._get_prefix()}{self.seconds / seconds:.1f}"

    def _get_prefix(self) -> str:
        return "over " if self.result is None else ""


@contextmanager
def export_tables(bench: Bench, sources: list[str]) -> Iterator[list[CsvTable]]:
    """Each source is a table or a query in parentheses."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.csv") for index in range(len(sources))]
        for source, path in zip(sources, paths, strict=True):
            statement = f"COPY {source} TO STDOUT (FORMAT csv, HEADER)"
            with path.open("wb") as file, bench.connection.cursor().copy(statement) as copy:
                file.writelines(copy)
        yield [(str(path), ",", True) for path in paths]


def run_peer(action: Callable[[], int], timeout_seconds: float) -> PeerRun:
    """Times `action` once. It must read the files too."""

    def send_result(pipe: Connection) -> None:
        start = time.perf_counter()
        result = action()
        pipe.send(PeerRun(time.perf_counter() - start, result))

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=send_result, args=(sender,))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(timeout_seconds) else PeerRun(timeout_seconds, None)
    finally:
        process.kill()
        process.join()
