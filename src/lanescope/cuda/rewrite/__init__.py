"""Put probes into a kernel's PTX, where its DWARF says that statements and variables are."""

from lanescope.cuda.rewrite.template import Template

__all__ = ["Template"]
