"""Times `search_entities` on the starts of a KB's own names, and `get_entities` on its ids.

python benchmarks/lookups.py KB
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from nerlink import Linker

_QUERIES, _LONGEST_PREFIX = 2000, 20


def report(title: str, call: Callable[[str], object], queries: Sequence[str]) -> None:
    seconds = []
    for query in queries:
        start = time.thread_time()
        call(query)
        seconds.append(time.thread_time() - start)
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    print(f"{title}: {median:.2f} ms of CPU at the median, and {p99:.2f} at p99")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb", type=Path)
    linker, generator = Linker.load(kb=parser.parse_args().kb), random.Random(0)
    entities = generator.choices(linker.kb.tables.records, k=_QUERIES)
    prefixes = [each.name[: generator.randint(1, min(len(each.name), _LONGEST_PREFIX))] for each in entities]
    report("search", linker.search_entities, prefixes)
    report("get", lambda entity_id: linker.get_entities([entity_id]), [each.id for each in entities])
    found = sum(each.id in [hit.id for hit in linker.search_entities(each.name)] for each in entities)
    print(f"a whole name has its entity among the first ten in {found / _QUERIES:.1%}")


if __name__ == "__main__":
    main()
