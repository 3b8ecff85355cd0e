"""Registers, spills, memory and occupancy, of a file, a capture or a running program."""
