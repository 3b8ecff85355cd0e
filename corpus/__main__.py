"""Choose programs and platforms, try them, and print the table."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import platformdirs

from corpus.clients import CLIENTS, Run
from corpus.packages import Unavailable
from corpus.platforms import PLATFORMS
from corpus.table import Row, render
from corpus.trial import Outcome, attempt, is_accepted


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    wanted: dict[str, list[str]] = {}
    for text in arguments.only or [
        n for n, c in CLIENTS.items() if c.is_quick or not arguments.quick
    ]:
        name, _, pattern = text.partition("/")
        if name not in CLIENTS:
            parser.error(f"there is no program {name}: choose from {', '.join(CLIENTS)}")
        wanted.setdefault(name, []).append(pattern or "*")
    work = arguments.work = arguments.work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    rows = []
    for platform in [arguments.device] if arguments.device else PLATFORMS:
        environment = PLATFORMS[platform].environment(work)
        if environment is None:
            print(f"corpus: this machine has no {platform} driver", file=sys.stderr)
            continue
        for name, patterns in wanted.items():
            if arguments.device or platform == "pocl" or CLIENTS[name].on_every_platform:
                rows.append(_row(name, patterns, platform, environment, arguments))
    print(render(rows))
    if rows and all(row.passes for row in rows):
        return 0
    print(f"corpus: the captures of what failed are in {work / 'runs'}", file=sys.stderr)
    return 1


def _row(
    name: str,
    patterns: list[str],
    platform: str,
    environment: dict[str, str],
    arguments: argparse.Namespace,
) -> Row:
    def one(run: Run) -> Outcome:
        outcome = attempt(run, environment, arguments.work / "runs" / platform / name / run.name)
        tally = f"{sum(map(is_accepted, outcome.reports))} of {len(outcome.reports)} launches"
        print(f"{name}/{run.name} on {platform}: {tally}", file=sys.stderr)
        return outcome

    row = Row(name, platform, CLIENTS[name].share)
    try:
        runs = CLIENTS[name].prepare(arguments.work, arguments.quick)
    except Unavailable as error:
        row.trouble = str(error)
        return row
    runs = [run for run in runs if any(fnmatchcase(run.name, pattern) for pattern in patterns)]
    with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
        row.outcomes = list(pool.map(one, runs))
    return row


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m corpus",
        description="Record real OpenCL programs, and replay their launches under the trace probe.",
    )
    parser.add_argument("--quick", action="store_true", help="a part that takes a few minutes")
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME[/GLOB]",
        help=f"one of {', '.join(CLIENTS)}, or a part such as piglit/image-*; may be repeated",
    )
    parser.add_argument(
        "--device",
        choices=PLATFORMS,
        help="run everything here (default: on PoCL, and the PyOpenCL programs on every driver)",
    )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="programs to run at once")
    parser.add_argument(
        "--work",
        type=Path,
        metavar="DIR",
        default=platformdirs.user_cache_path("lanescope-corpus"),
        help="for downloads and captures (default: %(default)s)",
    )
    return parser


if __name__ == "__main__":
    sys.exit(main())
