"""A generated kernel as a capture, as if a program had been recorded launching it."""

from lanescope.capture import model
from lanescope.capture.writer import CaptureWriter

from .device import argument_bytes, write_sources
from .generator.kernels import MAIN_FILE
from .language.memory import Storage

INTERPRETER = model.Device("interpreter", "oracle", "oracle", "1")


def write_capture(kernel, folder):
    """Write the sources into the folder, and the capture beside them. Gives the capture's path.

    The recorded outputs are the interpreter's.
    """
    writer = CaptureWriter(folder / "capture", replace=True)
    blobs = {name: writer.add_blob(text.encode()) for name, text in kernel.files.items()}
    line_count = kernel.files[MAIN_FILE].count("\n")
    unit = model.Unit(
        name="program-0.cl",
        text=blobs[MAIN_FILE],
        options=write_sources(kernel, folder),
        directory=str(folder),
        files={str(folder / name): blob for name, blob in blobs.items()},
        spans=[model.Span(1, line_count, str(folder / MAIN_FILE), 1)],
    )
    writer.add_program(model.Program(index=0, units=[unit]))
    writer.add_launch(_launch(kernel, writer))
    return writer.path


def _launch(kernel, writer):
    launch = kernel.launch
    arguments, memory = [], []
    for parameter, argument in zip(launch.kernel.parameters, launch.arguments, strict=True):
        if not isinstance(argument, Storage):
            arguments.append(model.ValueArgument(argument_bytes(parameter, argument)))
        elif argument.space == "local":
            arguments.append(model.LocalArgument(argument.type.size))
        else:
            final = kernel.execution.final.get(argument.name, argument.cells)
            before, after = writer.add_blob(bytes(argument.cells)), writer.add_blob(bytes(final))
            arguments.append(model.BufferArgument(len(memory), 0, argument.type.size))
            memory.append(model.Memory(size=argument.type.size, before=before, after=after))
    return model.Launch(
        index=0,
        kernel=launch.kernel.name,
        program=0,
        device=INTERPRETER,
        global_size=launch.global_size,
        local_size=launch.local_size,
        global_offset=launch.global_offset,
        arguments=arguments,
        memory=memory,
        finished=True,
    )
