"""The `lanescope` command."""

from lanescope.cli.main import main

__all__ = ["main"]
