"""What the benchmark scripts share: finding rogueopt and logs, and timing one command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
ONE_THREAD = os.environ | {"RAYON_NUM_THREADS": "1"}

Command = Sequence[str | Path]


class Usage(NamedTuple):
    """What one run of a command took."""

    seconds: float
    mebibytes: float


def rogueopt() -> Path:
    """The binary that $ROGUEOPT names, or else a fresh release build."""
    if given := os.environ.get("ROGUEOPT"):
        return Path(given)
    run(["cargo", "build", "--quiet", "--release", "--manifest-path", REPOSITORY / "Cargo.toml"])
    return Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")) / "release" / "rogueopt"


def logs_in(folder: Path) -> list[Path]:
    """Every log in a folder and below it."""
    return sorted(folder.rglob("*.log")) or sys.exit(f"{folder}: no .log files here")


def run(command: Command, environment: dict[str, str] | None = None) -> bytes:
    """A command's output. A failure ends the script, since figures that skip it would mislead."""
    try:
        result = subprocess.run(command, capture_output=True, env=environment, check=False)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    if result.returncode:
        sys.stderr.buffer.write(result.stderr)
        sys.exit(f"failed with status {result.returncode}: {' '.join(map(str, command))}")
    return result.stdout


def seconds(command: Command) -> float:
    """A command's time on one thread, from its start to its exit."""
    start = time.perf_counter()
    run(command, ONE_THREAD)
    return time.perf_counter() - start


def usage(command: Command) -> Usage:
    """A command's time and peak resident memory on one thread."""
    # Through GNU time, because a direct child's peak would start at this interpreter's size.
    with tempfile.NamedTemporaryFile() as report:
        elapsed = seconds(["time", "--format=%M", f"--output={report.name}", *command])
        return Usage(elapsed, int(report.read()) / 1024)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table whose first column is a label and whose others are figures."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows])
