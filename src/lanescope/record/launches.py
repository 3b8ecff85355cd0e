"""Turn the shim's account of a launch into the capture's record of it."""

from msgspec.structs import replace

from lanescope.capture import CaptureWriter, model
from lanescope.record import messages
from lanescope.record.memory import MemoryPlan
from lanescope.record.names import status_name

_WHY_NO_ARGUMENT = {
    "unset": "was not set, or was set through an extension that lanescope does not follow",
    "released": "is a memory object that the program had already released",
    "pipe": "is a pipe, whose contents the host cannot read",
    "system_pointer": "points to memory that clSVMAlloc did not give, so its extent is unknown",
}


class PendingLaunch:
    """A launch from its proposal to its end."""

    def __init__(
        self,
        proposal: messages.Proposal,
        program: int,
        pid: int,
        host_stack: list[model.HostFrame],
        unsupported: str | None,
    ) -> None:
        self._plan = MemoryPlan(proposal.memories)
        self._arguments = [self._argument(argument) for argument in proposal.arguments]
        self.record = model.Launch(
            index=proposal.index,
            kernel=proposal.kernel,
            program=program,
            device=model.Device(
                proposal.device, proposal.vendor, proposal.platform, proposal.driver_version
            ),
            global_size=proposal.global_size,
            local_size=proposal.local_size,
            global_offset=proposal.global_offset or (0,) * len(proposal.global_size),
            arguments=[],
            memory=[],
            unsupported=unsupported or self._obstacle(proposal),
            earlier_in_program=proposal.earlier,
            pid=pid,
            host_stack=host_stack,
        )
        self._has_inputs = False

    def save_inputs(
        self, report: messages.Inputs, parts: list[bytearray], writer: CaptureWriter
    ) -> None:
        if report.status:
            why = f"its inputs could not be read ({status_name(report.status)})"
            self.record = replace(self.record, unsupported=self.record.unsupported or why)
        else:
            memory = [
                model.Memory(
                    size=allocation.size,
                    access=allocation.access,
                    before=writer.add_blob(allocation.contents(parts)),
                    svm_address=allocation.svm_address,
                    allocation=next(iter(allocation.members.values())).root,
                    allocation_offset=allocation.start,
                )
                for allocation in self._plan.allocations
            ]
            self.record = replace(self.record, arguments=self._arguments, memory=memory)
            self._has_inputs = True
        writer.add_launch(self.record)

    def save_outputs(
        self, report: messages.Outputs, parts: list[bytearray], writer: CaptureWriter
    ) -> None:
        if report.refusal:
            error = status_name(report.refusal)
            why = f"the driver refused this launch with {error}, so it never ran"
            self.record = replace(self.record, unsupported=why, error=error)
        elif status := report.failure or report.status:
            self.record = replace(self.record, error=status_name(status))
        elif self._has_inputs:
            memory = [
                replace(each, after=writer.add_blob(allocation.contents(parts)))
                for each, allocation in zip(self.record.memory, self._plan.allocations, strict=True)
            ]
            self.record = replace(self.record, memory=memory, finished=True)
        writer.add_launch(self.record)

    def _argument(self, argument: messages.Argument) -> model.Argument:
        match argument.kind:
            case "value":
                return model.ValueArgument(bytes.fromhex(argument.digits))
            case "local":
                return model.LocalArgument(argument.size)
            case "memory":
                return self._plan.argument(argument.memory, argument.offset)
            case "sampler":
                normalized, addressing, filtering = argument.sampler
                return model.SamplerArgument(bool(normalized), addressing, filtering)
        return model.NullArgument()

    def _obstacle(self, proposal: messages.Proposal) -> str | None:
        for position, argument in enumerate(proposal.arguments):
            if argument.kind in _WHY_NO_ARGUMENT:
                return f"argument {position} {_WHY_NO_ARGUMENT[argument.kind]}"
        if self._plan.has_hidden_alias():
            return "an image with padded rows shares its memory with another argument"
        return None
