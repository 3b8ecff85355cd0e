"""`lanescope diff`: the first statement at which two devices, or two builds, disagree."""

import argparse
import json
import math
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lanescope.cli.commands.replay import recorded
from lanescope.cli.selection import add_selection_options, selection_from
from lanescope.cli.target import add_target, target_from
from lanescope.diff import DiffReport, Divergence, Side, Sighting, diff_launches
from lanescope.errors import LanescopeError
from lanescope.replay.comparison import CLOSE, Tolerance
from lanescope.text import counted, printable

_EXIT_STATUS = {"differs": 1, "nondeterministic": 1, "unsupported": 2, "failed": 2}
_HEADLINES = {
    "value": "a value first differs",
    "branch": "the ways part",
    "address": "the sides write to different places",
}
_MOST_OUTPUTS = 6
_MOST_OPERANDS = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--device",
        metavar="TEXT",
        action="append",
        default=[],
        help="the device with this in its name or its platform's: give it twice, for A and B, "
        "or once for both (default: the recorded device)",
    )
    for side in "ab":
        parser.add_argument(
            f"--options-{side}",
            metavar="TEXT",
            help=f"OpenCL build options for {side.upper()}, after the recorded ones",
        )
    parser.add_argument(
        "--tolerance",
        metavar="FRACTION",
        type=_tolerance,
        default=CLOSE,
        help="floats may differ by this much of their buffer's largest magnitude "
        "(default: 1e-6, or 4 ULP)",
    )
    add_selection_options(parser)
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the results here")


def _tolerance(text: str) -> Tolerance:
    try:
        fraction = float(text)
    except ValueError:
        fraction = math.nan
    if not 0 <= fraction < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a fraction such as 1e-4, or 0")
    return Tolerance(fraction, ulp=0)


def run(arguments: argparse.Namespace) -> int:
    sides, target = _sides(arguments), target_from(arguments)
    out = sys.stderr if isinstance(target, list) else sys.stdout
    reports, rows = [], []
    with ExitStack() as stack:
        path = (
            stack.enter_context(recorded(target, arguments)) if isinstance(target, list) else target
        )
        selection, devices = selection_from(arguments), None
        for report in diff_launches(
            path, sides, tolerance=arguments.tolerance, selection=selection
        ):
            looks = _looks(report, sides, target)
            if report.devices != devices and any(report.devices):
                devices = report.devices
                for name, side, device in zip("AB", sides, devices, strict=True):
                    built = f", with {side.options}" * bool(side.options)
                    print(printable(f"{name}: {device or side.device or '?'}{built}"), file=out)
            print(printable("\n".join(_lines(report, looks))), file=out, flush=True)
            reports.append(report)
            rows.append(_row(report, looks))
    if len(reports) > 1:
        counts = Counter(report.status for report in reports).most_common()
        summary = ", ".join(f"{count:,} {status}" for status, count in counts)
        print(f"{counted(len(reports), 'launch', 'launches')}: {summary}", file=out)
    if arguments.json:
        arguments.json.write_text(json.dumps({"launches": rows}, indent=2) + "\n")
    return max(_EXIT_STATUS.get(report.status, 0) for report in reports)


def _sides(arguments: argparse.Namespace) -> tuple[Side, Side]:
    devices, options = arguments.device, (arguments.options_a, arguments.options_b)
    if len(devices) > 2:
        raise LanescopeError(f"diff compares two devices, and {len(devices)} are named")
    if len(devices) < 2 and options == (None, None):
        raise LanescopeError(
            "name two devices, as in `--device nvidia --device portable`, or two builds, with "
            "--options-a and --options-b; `lanescope doctor` lists the devices"
        )
    a, b = (devices * 2)[:2] or (None, None)
    return Side(a, options[0] or ""), Side(b, options[1] or "")


def _looks(
    report: DiffReport, sides: tuple[Side, Side], target: Path | list[str]
) -> list[str | None]:
    """For each side, the command that opens the debugger at the divergence."""
    looks: list[str | None] = []
    for side, spot in zip(
        sides, report.divergence.spots if report.divergence else (), strict=False
    ):
        words = ["lanescope", "debug", *([] if isinstance(target, list) else [str(target)])]
        words += [
            "--launch",
            str(report.index),
            *(["--device", side.device] if side.device else []),
        ]
        words += ["--options", side.options] * bool(side.options)
        words += [word for command in (spot.commands if spot else ()) for word in ("-ex", command)]
        words += ["--", *target] if isinstance(target, list) else []
        looks.append(shlex.join(words) if spot else None)
    return looks


def _lines(report: DiffReport, looks: list[str | None]) -> Iterator[str]:
    yield f"launch {report.index}  {report.kernel}  {report.status}"
    for output in report.outputs[:_MOST_OUTPUTS]:
        more = f" ({counted(output.count - 1, 'more differs', 'more differ')})" * (output.count > 1)
        yield f"  {_both(Sighting(output.name, output.values))}{more}"
    if len(report.outputs) > _MOST_OUTPUTS:
        yield f"  and {len(report.outputs) - _MOST_OUTPUTS:,} more outputs"
    for note in report.notes:
        yield "  " + note.replace("\n", "\n  ")
    if report.divergence is not None:
        yield from _divergence_lines(report.divergence, report.dimensions)
        yield from (
            f"    look at {name}: {look}" for name, look in zip("AB", looks, strict=True) if look
        )


def _divergence_lines(found: Divergence, dimensions: int) -> Iterator[str]:
    item = ", ".join(map(str, found.work_item[:dimensions]))
    visit = f", on its visit {found.visit + 1:,}" * bool(found.visit)
    yield f"  {_HEADLINES[found.kind]} at {found.spot.location}, in work-item ({item}){visit}"
    spots = [spot for spot in found.spots if spot]
    if len({spot.location for spot in spots}) == 1:
        yield f"    {found.spot.location.line:5} | {found.spot.source}"
    else:
        for name, spot in zip("AB", spots, strict=True):
            yield f"    {name}: {spot.location} | {spot.source}"
    if found.kind == "branch":
        yield "    A goes on to {}, and B to {}".format(*found.result.values)
    else:
        yield f"    {_both(found.result)}"
    operands = found.operands[:_MOST_OPERANDS]
    yield from (f"    operand {_both(each)}" for each in operands if len(set(each.values)) > 1)
    if same := [f"{e.expression} = {e.values[0]}" for e in operands if len(set(e.values)) == 1]:
        yield f"    on both: {', '.join(same)}"
    yield from (f"    {text}" for text in (*found.notes, *found.trail))


def _both(sighting: Sighting) -> str:
    return "{} is {} on A, and {} on B".format(sighting.expression, *sighting.values)


def _row(report: DiffReport, looks: list[str | None]) -> dict[str, Any]:
    found = report.divergence
    return {
        "index": report.index,
        "kernel": report.kernel,
        "status": report.status,
        "devices": report.devices,
        "outputs": [vars(output) for output in report.outputs],
        "notes": report.notes,
        "divergence": found
        and {
            "kind": found.kind,
            "file": found.spot.location.file,
            "line": found.spot.location.line,
            "source": found.spot.source,
            "locations": [spot and vars(spot.location) for spot in found.spots],
            "work_item": found.work_item,
            "visit": found.visit,
            **vars(found.result),
            "operands": [vars(operand) for operand in found.operands],
            "notes": [*found.notes, *found.trail],
            "commands": looks,
        },
    }
