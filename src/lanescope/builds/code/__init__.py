"""Compiled code in each vendor's format, and the tools that read it."""
