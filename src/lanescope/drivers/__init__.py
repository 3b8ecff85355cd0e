"""Which drivers this machine has, and environments in which a process sees them.

Nothing here loads a driver: a broken one takes down the process that does.
"""

from lanescope.drivers.discovery import bundled_loader, embedded_driver, find_library
from lanescope.drivers.environment import NO_DEVICE, program_environment, worker_environment

__all__ = [
    "NO_DEVICE",
    "bundled_loader",
    "embedded_driver",
    "find_library",
    "program_environment",
    "worker_environment",
]
