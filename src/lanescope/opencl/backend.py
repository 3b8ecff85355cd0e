"""One recorded OpenCL launch, run with probes. It lives in the replay worker."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import pyopencl as cl

from lanescope.capture import Capture
from lanescope.capture import layout as capture_layout
from lanescope.capture.model import BufferArgument, Launch
from lanescope.errors import BuildError, UnsupportedError
from lanescope.opencl.checking import Checker, Instrumented, instrument
from lanescope.opencl.control import WORD, Control
from lanescope.opencl.dialect import Dialect
from lanescope.opencl.parse import ParsedProgram, ParsedUnit
from lanescope.opencl.preprocess import preprocess
from lanescope.opencl.probing import probed_texts
from lanescope.opencl.regions import describe_opaque_arguments, regions_of
from lanescope.opencl.rewrite import Template, rewrite
from lanescope.opencl.runtime import Compiler, Runner, choose_device
from lanescope.opencl.runtime.host_memory import host_buffer
from lanescope.trace import shared_ring
from lanescope.trace.faults import FaultKind
from lanescope.trace.geometry import Geometry, triple
from lanescope.trace.lanes import LaneTable
from lanescope.trace.layout import Layout
from lanescope.trace.probes import (
    Check,
    Checked,
    Find,
    Found,
    Log,
    Logged,
    Plain,
    Probe,
    Probed,
    R,
    Result,
    Sample,
    Sampled,
    Setup,
    Stretch,
    Trace,
    Traced,
)
from lanescope.trace.ring import Ring
from lanescope.trace.tally import Tally

T = TypeVar("T")

_KEPT = 16
# The rewriter recurses once or twice for each operator of an expression.
sys.setrecursionlimit(20_000)

_programs: dict[object, ParsedProgram] = {}
_templates: dict[object, Template] = {}
_instrumented: dict[object, Instrumented] = {}


def _remembered(cache: dict[object, T], key: object, make: Callable[[], T]) -> T:
    cache[key] = cache.pop(key) if key in cache else make()
    if len(cache) > _KEPT:
        del cache[next(iter(cache))]
    return cache[key]


class OpenCLBackend:
    def __init__(self, capture: Capture, launch: Launch, device: str | None, scratch: Path) -> None:
        self._launch = launch
        self._device = choose_device(device, launch.device)
        self._compiler = Compiler(capture, launch.program, self._device, scratch)
        self._runner = Runner(capture, launch, self._device, self._compiler)
        self._program_key = (self._device, capture_layout.encode(self._compiler.program))

    def layout(self) -> Layout:
        template = self._template
        return Layout(
            template.symbols,
            self._geometry,
            [region for region, _ in regions_of(template, self._launch)],
            self._device.name,
            describe_opaque_arguments(template, self._launch),
        )

    def run(self, probe: Probe[R], setup: Setup) -> R:
        result: Result
        match probe:
            case Plain():
                result = self._plain(probe)
            case Find():
                result = self._find(probe, setup)
            case Sample():
                result = self._sample(probe, setup)
            case Trace():
                result = self._trace(probe, setup)
            case Log():
                result = self._log(probe, setup)
            case Check():
                result = self._check(probe, setup)
        return cast(R, result)

    @cached_property
    def _dialects(self) -> list[Dialect]:
        return [self._compiler.dialect(unit) for unit in range(len(self._compiler.sources))]

    @cached_property
    def _template(self) -> Template:
        kernel = self._launch.kernel

        def make() -> Template:
            return rewrite(self._program, kernel)

        try:
            return _remembered(_templates, (self._program_key, kernel), make)
        except UnsupportedError:
            self._compiler.build_original()  # If it fails too, its words are the better ones.
            raise
        except RecursionError:
            raise UnsupportedError(f"{kernel} is nested too deeply to be probed") from None

    @property
    def _program(self) -> ParsedProgram:
        return _remembered(_programs, self._program_key, self._parse)

    def _parse(self) -> ParsedProgram:
        parts = zip(self._compiler.sources, self._compiler.trees, self._dialects, strict=True)
        units = [
            ParsedUnit(number, preprocess(source, tree, dialect.macros), dialect)
            for number, (source, tree, dialect) in enumerate(parts)
        ]
        return ParsedProgram(units, max(self._dialects, key=lambda dialect: dialect.version))

    @cached_property
    def _geometry(self) -> Geometry:
        launch = self._launch
        local_size = self._runner.local_size(self._template.required_size)
        sizes = triple(launch.global_size, 1), triple(local_size, 1)
        return Geometry(len(launch.global_size), *sizes, triple(launch.global_offset, 0))

    def _control(self, geometry: Geometry, budget: int) -> Control:
        arguments = (self._launch.arguments[position] for position in self._template.buffers)
        sizes = [each.size if isinstance(each, BufferArgument) else 0 for each in arguments]
        return Control(self._template, geometry, budget, sizes)

    def _plain(self, probe: Plain) -> Result:
        program, has_state = self._compiler.build_original(probe.optimize), False
        if self._dialects[0].has_program_variables:
            with suppress(UnsupportedError):  # What cannot be parsed can still be run.
                has_state = self._program.has_state(self._launch.kernel)
        execution = self._runner.run(program, earlier=(lambda _: ()) if has_state else None)
        return Result(seconds=execution.seconds, outputs=execution.outputs)

    def _find(self, probe: Find, setup: Setup) -> Found:
        geometry, capacity = self._geometry, probe.witness_capacity
        control = self._control(geometry, setup.step_budget)
        if probe.witness is not None:
            control["chosen"] = geometry.number_of(probe.witness)
            control["witness_capacity"] = capacity
        elif probe.written is not None:
            control["chosen"] = self._whereabouts(probe.written)
        start, type_ = 2 * WORD * int(control["witness_capacity"]), probe.hit_set_type
        results = self._device.buffer(start + geometry.count * type_.itemsize)
        common = self._execute(probe, setup, control, results)
        data, count = self._device.read(results), int(control["witness_hits"])
        witnessed = data[:start].view("<u8").reshape(-1, 2)[:count]
        hits = data[start:].view(type_)[: geometry.count]
        return Found(**common, hits=hits, witnessed=witnessed, witness_hits=count)

    def _whereabouts(self, stretch: Stretch) -> tuple[int, int, int]:
        """As `device/written.cl` takes them."""
        for slot, position in enumerate(self._template.buffers):
            argument = self._launch.arguments[position]
            if isinstance(argument, BufferArgument) and argument.memory == stretch.memory:
                return slot, stretch.offset - argument.offset, stretch.size
        address = self._runner.shared_address(stretch.memory)
        place = (0, 0) if address is None else (address + stretch.offset, stretch.size)
        return len(self._template.buffers), *place

    def _sample(self, probe: Sample, setup: Setup) -> Sampled:
        control = self._control(self._geometry, setup.step_budget)
        control["visit"] = probe.visit
        size = self._geometry.count * probe.expression.type.size
        results = self._device.buffer(size + self._geometry.count)
        common = self._execute(probe, setup, control, results)
        data = self._device.read(results)
        return Sampled(**common, values=data[:size], reach=data[size:])

    def _trace(self, probe: Trace, setup: Setup) -> Traced:
        control = self._control(self._geometry, setup.step_budget)
        control["chosen"] = (0, 0, 0) if probe.alone else probe.group
        control["group_shift"] = probe.group if probe.alone else 0
        table = LaneTable(probe)
        results = self._device.allocate(table.size)
        self._device.write(results, table.start)
        common = self._execute(probe, setup, control, results)
        events, summaries = table.collect(partial(self._device.read, results))
        anchored = control.addresses()
        addresses = [
            self._runner.shared_address(region.memory) if anchor is None else anchored.get(anchor)
            for region, anchor in regions_of(self._template, self._launch)
        ]
        return Traced(
            **common,
            events=events,
            summaries=summaries,
            addresses=addresses,
            initial=control.constants(),
        )

    def _log(self, probe: Log, setup: Setup) -> Logged:
        shared = shared_ring.attach(probe.ring)
        tally = Tally(self._geometry, len(self._template.symbols.sites), shared)
        control = self._control(self._geometry, setup.step_budget)
        control.add_tally(tally)
        self._build(probe, setup)
        with host_buffer(self._device, shared, probe.live) as ring:
            if not self._device.is_cpu:
                shared[shared_ring.STARTED] = 1
            common = self._execute(probe, setup, control, ring)
        written, crowds, cut_short = tally.results(control.tally)
        written = max(written, int(Ring(shared).header["written"]))
        return Logged(**common, written=written, crowds=crowds, cut_short=cut_short)

    def _check(self, probe: Check, setup: Setup) -> Checked:
        launch = self._launch

        def instrumented(kinds: frozenset[FaultKind]) -> Instrumented:
            make = partial(instrument, self._program, launch.kernel, kinds)
            return _remembered(_instrumented, (self._program_key, launch.kernel, kinds), make)

        regions_of(self._template, launch)  # It refuses a launch that does not fit the kernel.
        on_device = self._geometry, self._device, self._runner
        checker = Checker(launch, *on_device, instrumented, self._build_texts, self._has_static)
        return checker.run(probe, setup)

    def _execute(
        self, probe: Probed, setup: Setup, control: Control, results: cl.Buffer
    ) -> dict[str, Any]:
        """Run the probe, update `control`, and give the fields that all results have."""
        geometry = self._geometry
        group = geometry.local_size[: geometry.dimensions]
        is_alone = isinstance(probe, Trace) and probe.alone
        on_device = self._device.buffer(control.bytes)

        def idle(launch: Launch) -> list[cl.Buffer]:
            local_size = triple(launch.local_size or (), 1)
            grid = Geometry(3, triple(launch.global_size, 1), local_size, (0, 0, 0))
            idling = self._control(grid, 2**62)
            idling["is_idle"] = 1
            return [self._device.buffer(idling.bytes), results]

        execution = self._runner.run(
            self._build(probe, setup),
            [on_device, results],
            local_size=group,
            global_size=group if is_alone else None,
            earlier=idle if self._template.has_program_state else None,
        )
        control.bytes = self._device.read(on_device)
        return {**vars(execution), "spent": control.spent, "fault": control.fault}

    def _build(self, probe: Probed, setup: Setup) -> cl.Program:
        texts = probed_texts(
            self._template,
            probe,
            setup,
            has_svm=any(memory.svm_address is not None for memory in self._launch.memory),
            is_cpu=self._device.is_cpu,
            has_static=self._has_static,
        )
        return self._build_texts(texts)

    @property
    def _has_static(self) -> bool:
        return not {"-cl-std=CL1.0", "-cl-std=CL1.1"} & set(self._dialects[0].options)

    def _build_texts(self, texts: list[str]) -> cl.Program:
        registers = self._geometry.nvidia_register_limit
        is_limited = self._device.is_nvidia and registers is not None
        try:
            return self._compiler.build_texts(
                texts, ["-w"] + [f"-cl-nv-maxrregcount={registers}"] * is_limited
            )
        except BuildError as error:
            self._compiler.build_original()
            raise UnsupportedError(
                f"{self._launch.kernel} compiles, but not with probes in it; {error}"
            ) from None
