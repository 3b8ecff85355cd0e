"""Smooths the readings of 256 sensors, a batch at a time. docs/hunts/ finds the bug."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

SENSORS, SLOTS, BATCHES = 256, 16, 3
QUEUE = np.dtype([("head", np.uint32), ("tail", np.uint32), ("readings", np.float32, SLOTS)])


def readings(sensor: int, batch: int) -> list[int]:
    count = 6 if sensor == 37 else 1 + sensor % 5
    return [20 + (sensor + batch + 3 * number) % 7 for number in range(count)]


def main() -> None:
    context = cl.create_some_context(interactive=False)
    commands = cl.CommandQueue(context)
    source = Path(__file__).with_name("sensors.cl").read_text()
    kernel = cl.Program(context, source).build().smooth
    queues, expected = np.zeros(SENSORS, QUEUE), np.zeros(SENSORS, np.float32)
    levels = cl_array.to_device(commands, expected)
    for batch in range(BATCHES):
        for sensor, queue in enumerate(queues):
            queue["head"] = queue["tail"]
            for reading in readings(sensor, batch):
                queue["readings"][queue["tail"]] = reading
                queue["tail"] = (queue["tail"] + 1) % SLOTS
                expected[sensor] += (reading - expected[sensor]) / 4
        on_device = cl_array.to_device(commands, queues.view(np.uint8))
        kernel(commands, (SENSORS,), (64,), on_device.data, levels.data)
        if not np.allclose(levels.get(), expected):
            sys.exit(f"batch {batch} is wrong")
        print(f"batch {batch} is right", flush=True)


if __name__ == "__main__":
    main()
