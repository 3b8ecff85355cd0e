"""`lanescope nvcc ARGS…`: nvcc, with every variable kept."""

import argparse

from lanescope.cuda.pinning.nvcc import run_nvcc


def configure(parser: argparse.ArgumentParser) -> None:
    """Every argument is nvcc's, `--help` too."""


def run(arguments: argparse.Namespace) -> int:
    return run_nvcc(arguments.program)
