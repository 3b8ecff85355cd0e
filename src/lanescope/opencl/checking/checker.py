"""Run the check probe on one launch: once, or once for each part of its shadow."""

from collections.abc import Callable
from dataclasses import dataclass

import pyopencl as cl

from lanescope.capture.model import Launch
from lanescope.errors import UnsupportedError
from lanescope.opencl.checking.findings import Findings
from lanescope.opencl.checking.program import Instrumented
from lanescope.opencl.checking.results import Results
from lanescope.opencl.control import Control
from lanescope.opencl.runtime import Runner
from lanescope.opencl.runtime.build import Built
from lanescope.opencl.runtime.device import Device
from lanescope.symbols.types import Space
from lanescope.trace.budget import setting
from lanescope.trace.faults import FaultKind
from lanescope.trace.geometry import Geometry, triple
from lanescope.trace.probes import Check, Checked, Setup

SHADOW_BYTES = 512 * 2**20
_MOST_POINTS = 0xFFFF  # A stamp has 16 bits for one.
_MOST_ITEMS = 2**32 - 1
_LONG_ATOMICS = "cl_khr_int64_base_atomics"


@dataclass
class Checker:
    launch: Launch
    geometry: Geometry
    device: Device
    runner: Runner
    instrument: Callable[[frozenset[FaultKind]], Instrumented]
    build: Callable[[list[str]], Built]
    has_static: bool

    def run(self, probe: Check, setup: Setup) -> Checked:
        device, geometry, kinds = self.device, self.geometry, probe.kinds
        outcome = Checked(seconds=0.0, faults=[])
        if not device.has(_LONG_ATOMICS):
            lost = kinds & {FaultKind.RACE, FaultKind.BARRIER_DIVERGENCE}
            outcome.gaps += [
                f"{kind} needs {_LONG_ATOMICS}, which the device lacks" for kind in lost
            ]
            kinds -= lost
        checked = self.instrument(kinds)
        if len(checked.plan.points) >= _MOST_POINTS or geometry.count > _MOST_ITEMS:
            raise UnsupportedError(f"{self.launch.kernel} is too large to be checked")
        outcome.gaps += self._gaps(checked, setup)
        program = self.build(checked.sources(self._settings(checked, probe)))
        room = min(setting("LANESCOPE_SHADOW_BYTES", SHADOW_BYTES), device.max_allocation // 2)
        results = Results(checked, self.launch, geometry, room)
        findings = Findings(checked.plan, self.launch, geometry, results)
        buffer = device.allocate(results.size)
        for part, start in enumerate(results.starts()):
            device.clear(buffer, results.size)
            device.write(buffer, start)
            control = self._control(checked, geometry, setup.step_budget)
            on_device = device.buffer(control.bytes)
            execution = self.runner.run(
                program,
                [on_device, buffer],
                local_size=geometry.local_size[: geometry.dimensions],
                read_outputs=part == 0,
                earlier=(lambda launch: self._idle(checked, launch))
                if checked.template.has_program_state
                else None,
            )
            outcome.seconds += execution.seconds
            outcome.outputs = outcome.outputs or execution.outputs
            data = device.read(buffer, results.report_size)
            for report in results.reports(data):
                findings.add(*report)
            if results.is_out_of_epochs(data):
                outcome.gaps.append(
                    "races were looked for only until the count of barriers ran out"
                )
            control.bytes = device.read(on_device)
            if spent := control.spent:
                outcome.spent = spent
                break
        outcome.faults, outcome.gaps = findings.faults(), list(dict.fromkeys(outcome.gaps))
        return outcome

    @property
    def _has_svm(self) -> bool:
        return any(memory.svm_address is not None for memory in self.launch.memory)

    def _gaps(self, checked: Instrumented, setup: Setup) -> list[str]:
        gaps = list(checked.plan.gaps)
        if checked.plan.finds and self._has_svm:
            gaps.append("pointers stored in shared virtual memory are checked only in arguments")
        if setup.patches:
            gaps.append("the launch was checked as it was recorded, without the assignments")
        return gaps

    def _settings(self, checked: Instrumented, probe: Check) -> dict[str, object]:
        plan, variables = checked.plan, checked.template.symbols.variables
        has_globals = any(variable.space == Space.GLOBAL for variable in variables)
        # Told how small local ids are, a GPU's compiler proves most indices of local arrays.
        is_told = not self.device.is_cpu and not checked.template.has_program_state
        # PoCL takes all work-items to the barriers of the first, so they always agree.
        can_part = plan.has_barriers and not self.device.is_pocl
        masks = [(1 << (size - 1).bit_length()) - 1 for size in self.geometry.local_size]
        return {
            "CPU": int(self.device.is_cpu),
            "POCL": int(self.device.is_pocl),
            "STATIC": "static" * self.has_static,
            "HAS_OTHER_MEMORY": int(self._has_svm or has_globals),
            "SAME_VALUES": int(probe.same_values),
            "MEETINGS": int(can_part and FaultKind.BARRIER_DIVERGENCE in plan.kinds),
            **{
                f"LOCAL_IDS_{d}": f"{mask}UL" if is_told else "~0UL" for d, mask in enumerate(masks)
            },
        }

    @staticmethod
    def _control(checked: Instrumented, geometry: Geometry, budget: int) -> Control:
        return Control(checked.template, geometry, budget, [0] * len(checked.template.buffers))

    def _idle(self, checked: Instrumented, launch: Launch) -> list[cl.Buffer]:
        local_size = triple(launch.local_size or (), 1)
        grid = Geometry(3, triple(launch.global_size, 1), local_size, (0, 0, 0))
        control = self._control(checked, grid, 2**62)
        control["is_idle"] = 1
        results = Results(checked, self.launch, grid, 0)
        buffer = self.device.buffer(results.size)
        self.device.write(buffer, results.idle_start())
        return [self.device.buffer(control.bytes), buffer]
