"""What compilers made of a program's kernels: the files of `dump`, the figures of `resources`.

An `Inspector` follows the builds of a running program. Each yields `Code` for a device, which
knows its vendor's formats and tools. `dump` and `resources` are two observers of the same builds.
"""
