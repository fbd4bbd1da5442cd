"""How many cores a model may use."""

import os


def usable_cores() -> int:
    """Those that this process may run on, or fewer if OMP_NUM_THREADS says so, as Ray does for each actor."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(asked) or cores) if asked.isdecimal() else cores
