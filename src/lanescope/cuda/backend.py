"""One recorded CUDA launch, run with probes. It lives in the replay worker."""

from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lanescope.capture import Capture
from lanescope.capture.model import Launch
from lanescope.cuda import loading
from lanescope.cuda.checking.execution import Checker
from lanescope.cuda.control import SYMBOL, Control
from lanescope.cuda.kernel import LaunchedKernel
from lanescope.cuda.pointers import move_pointers
from lanescope.cuda.regions import Placed
from lanescope.cuda.rewrite.template import counters_of
from lanescope.cuda.runtime import Device, LaunchMemory, LoadedModule, Runner
from lanescope.cuda.runtime.host_memory import on_device
from lanescope.symbols.types import Space
from lanescope.trace import shared_ring
from lanescope.trace.events import Events, Kind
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
    Trace,
    Traced,
)
from lanescope.trace.relocation import move_words
from lanescope.trace.tally import Tally

_WITNESS_ROW = 16
_VISIT_COUNTER = 4


class CudaBackend:
    def __init__(self, capture: Capture, launch: Launch, device: Device) -> None:
        self._capture = capture
        self._launch = launch
        self._device = device
        self._program = capture.program(launch.program)
        variables = loading.variables_of(capture.path, tuple(self._program.ptx))
        self._memory = LaunchMemory(capture, launch, device, variables)
        self._runner = Runner(launch, device, self._memory)

    def layout(self) -> Layout:
        return self._kernel.layout(self._device.name)

    def run(self, probe: Probe[R], setup: Setup) -> R:
        self._memory.claim()
        result: Result
        match probe:
            case Plain():
                result = self._plain()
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
    def _kernel(self) -> LaunchedKernel:
        return LaunchedKernel(self._capture, self._launch)

    def _plain(self) -> Result:
        image, ptx = self._program.image, tuple(self._program.ptx)
        module = loading.original(self._device, self._capture.path, image, ptx)
        self._memory.restore(module)
        return Result(seconds=self._runner.run(module), outputs=self._memory.outputs())

    def _find(self, probe: Find, setup: Setup) -> Found:
        geometry, type_ = self._kernel.geometry, probe.hit_set_type
        module, control = self._prepare(probe, setup)
        if probe.witness is not None:
            control["chosen"] = geometry.number_of(probe.witness)
            control["witness_capacity"] = probe.witness_capacity
        elif stretch := probe.written:
            first = self._memory.moves[stretch.memory].target + stretch.offset
            control["chosen"] = first, first + stretch.size, 0
        start = _WITNESS_ROW * int(control["witness_capacity"])
        size = start + geometry.count * type_.itemsize
        with self._device.buffer(size) as results:
            self._device.clear(results, size)
            control["results"] = results
            common = self._execute(module, control)
            data = self._device.read(results, size)
        count = int(control["witness_hits"])
        witnessed = data[:start].view("<u8").reshape(-1, 2)[:count]
        hits = data[start:].view(type_)
        return Found(**common, hits=hits, witnessed=witnessed, witness_hits=count)

    def _sample(self, probe: Sample, setup: Setup) -> Sampled:
        module, control = self._prepare(probe, setup)
        count = self._kernel.geometry.count
        size = count * probe.expression.type.size
        with (
            self._device.buffer(size + count) as results,
            self._device.buffer(count * _VISIT_COUNTER) as visits,
        ):
            self._device.clear(results, size + count)
            self._device.clear(visits, count * _VISIT_COUNTER)
            control["visit"], control["visits"] = probe.visit, visits
            control["results"], control["reaches"] = results, results + size
            common = self._execute(module, control)
            data = self._device.read(results, size + count)
        values = data[:size]
        if probe.expression.type.size % 8 == 0:
            values = self._memory.as_recorded(values)
        return Sampled(**common, values=values, reach=data[size:])

    def _trace(self, probe: Trace, setup: Setup) -> Traced:
        module, control = self._prepare(probe, setup)
        control["chosen"] = (0, 0, 0) if probe.alone else probe.group
        control["group_shift"] = probe.group if probe.alone else 0
        table = LaneTable(probe)
        with self._device.buffer(table.size) as results:
            self._device.write(results, table.start)
            control["results"] = results
            common = self._execute(module, control, one_block=probe.alone)
            events, summaries = table.collect(
                lambda size, offset: self._device.read(results + offset, size)
            )
        for lane in events:
            move_pointers(lane, self._memory.moves_back)
            _place_fault(lane)
        anchors = control.anchors
        move_words(anchors, self._memory.moves_back)
        return Traced(
            **common,
            events=events,
            summaries=summaries,
            addresses=[self._address(each, anchors, module) for each in self._kernel.regions],
            initial=self._constants(module),
        )

    def _log(self, probe: Log, setup: Setup) -> Logged:
        module, control = self._prepare(probe, setup)
        shared = shared_ring.attach(probe.ring)
        tally = Tally(self._kernel.geometry, len(self._kernel.template.symbols.sites), shared)
        with self._device.buffer(tally.size) as counts, on_device(shared, probe.live) as ring:
            self._device.clear(counts, tally.size)
            control["results"], control["tally"], control["ring_shape"] = ring, counts, tally.shape
            shared[shared_ring.STARTED] = 1
            common = self._execute(module, control)
            written, crowds, cut_short = tally.results(self._device.read(counts, tally.size))
        return Logged(**common, written=written, crowds=crowds, cut_short=cut_short)

    def _check(self, probe: Check, setup: Setup) -> Checked:
        program = loading.checked(self._capture, self._launch, self._kernel)
        means = self._device, self._memory, self._runner
        return Checker(self._launch, self._kernel, program, *means).run(probe, setup)

    def _prepare(self, probe: Probed, setup: Setup) -> tuple[LoadedModule, Control]:
        kernel = self._kernel
        module = loading.probed(self._device, kernel, probe, setup, self._runner.register_limit)
        self._memory.restore(module)
        ranges = [(move.source, move.size) for move in self._memory.moves_back]
        counters = counters_of(probe) + len(setup.patches)
        control = Control(kernel.geometry, len(kernel.template.anchors), counters, ranges)
        control["budget"] = setup.step_budget
        return module, control

    def _execute(
        self, module: LoadedModule, control: Control, *, one_block: bool = False
    ) -> dict[str, Any]:
        """Run the probe, update `control`, and give the fields that all results have."""
        symbol = module.variable(SYMBOL)
        assert symbol is not None
        with self._device.buffer(control.bytes.size) as address:
            control.place_at(address)
            self._device.write(address, control.bytes)
            self._device.write(symbol.start, np.array([address], "<u8").view(np.uint8))
            seconds = self._runner.run(module, one_block=one_block)
            control.bytes = self._device.read(address, control.bytes.size)
        outputs = self._memory.outputs()
        return {
            "seconds": seconds,
            "outputs": outputs,
            "spent": control.spent,
            "fault": control.fault,
        }

    def _address(
        self, placed: Placed, anchors: NDArray[np.uint64], module: LoadedModule
    ) -> int | None:
        region = placed.region
        if placed.anchor is not None and anchors[placed.anchor]:
            return int(anchors[placed.anchor]) + region.offset
        if region.memory is not None:
            return self._memory.moves[region.memory].source + region.offset
        variable = module.variable(placed.symbol) if placed.symbol else None
        return variable.start + region.offset if variable else None

    def _constants(self, module: LoadedModule) -> dict[int, NDArray[np.uint8]]:
        """Those that the capture lacks are the compiler's own, which nothing can change."""
        return {
            each.region.storage: self._device.read(variable.start, len(variable))
            for each in self._kernel.regions
            if each.region.space == Space.CONSTANT and each.region.memory is None and each.symbol
            if (variable := module.variable(each.symbol))
        }


def _place_fault(lane: Events) -> None:
    """One in a function with no source, such as an atomic's, belongs to the calling statement."""
    if len(lane) and lane["kind"][-1] == Kind.FAULTED:
        steps = lane["subject"][lane["kind"] == Kind.STEP]
        lane["subject"][-1] = steps[-1] if len(steps) else lane["subject"][-1]
