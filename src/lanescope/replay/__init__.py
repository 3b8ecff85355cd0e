"""Run recorded launches again, in a worker process, and compare their outputs."""

from lanescope.replay.worker import Worker

__all__ = ["Worker"]
