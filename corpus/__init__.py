"""Record real OpenCL programs, and replay their launches under the trace probe.

`python -m corpus --help` lists the options. The programs come from Debian and PyPI when needed.
"""
