"""Which kernels the tests run, and which of their work-items."""

import os

# Few, because each costs several builds. A test holds that they cover every construct.
USUAL_SEEDS = (17, 34, 45)


def seeds():
    if not (text := os.environ.get("LANESCOPE_ORACLE_SEEDS")):
        return USUAL_SEEDS
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def walked_items(kernel):
    """The first, the last, and one of those between."""
    items = kernel.execution.items
    return list(dict.fromkeys([items[0], items[len(items) // 2 - 1], items[-1]]))
