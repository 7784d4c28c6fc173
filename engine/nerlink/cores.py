"""How many cores this process may use."""


def usable_cores() -> int:
    """The least of the machine's cores, the CPU affinity, and a container's CPU limit (rounded up).

    `os.cpu_count()` gives the host's cores, and a pool of that size is throttled in a container.
    """
    import joblib  # slow to import, and one short text needs no threads

    return int(joblib.cpu_count())
