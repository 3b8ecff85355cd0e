"""One module for each subcommand, with `configure(parser)` and `run(arguments) -> exit status`.

A module is imported only when its command is chosen, which keeps `--help` quick.
"""

SUMMARIES = {
    "demo": "debug a bundled buggy kernel, start to finish",
    "doctor": "list devices and tools, and how to get what is missing",
    "record": "save a program's kernel launches",
    "launches": "list the launches of a capture",
    "replay": "run launches again and compare their outputs",
    "debug": "the terminal debugger",
    "nvcc": "nvcc, with every variable kept",
}
