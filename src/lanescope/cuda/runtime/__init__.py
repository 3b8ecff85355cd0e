"""Load and launch recorded kernels through the CUDA driver. Only the replay worker does this."""

from lanescope.cuda.runtime.device import Device, choose_device, open_the_likely_device
from lanescope.cuda.runtime.memory import LaunchMemory, Variables
from lanescope.cuda.runtime.modules import LoadedModule
from lanescope.cuda.runtime.runner import Runner

__all__ = [
    "Device",
    "LaunchMemory",
    "LoadedModule",
    "Runner",
    "Variables",
    "choose_device",
    "open_the_likely_device",
]
