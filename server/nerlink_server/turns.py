"""Decides whose requests go into the next batch."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)


class Turns(Generic[Item]):
    """Callers take turns item by item, so none waits behind another's backlog."""

    def __init__(self) -> None:
        self._sizes_of_caller: OrderedDict[Hashable, dict[Item, int]] = OrderedDict()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return (item for sizes in self._sizes_of_caller.values() for item in sizes)

    def add(self, caller: Hashable, item: Item, size: int) -> None:
        self._sizes_of_caller.setdefault(caller, {})[item] = size
        self._count += 1

    def discard(self, caller: Hashable, item: Item) -> None:
        if item in (sizes := self._sizes_of_caller.get(caller, {})):
            del sizes[item]
            self._count -= 1
            if not sizes:
                del self._sizes_of_caller[caller]

    def take(self, budget: int, most: int) -> list[Item]:
        """Up to `most` items whose sizes fit the budget; at least one."""
        taken: list[Item] = []
        while self._count and len(taken) < most:
            caller, sizes = next(iter(self._sizes_of_caller.items()))
            item, size = next(iter(sizes.items()))
            budget -= size
            if taken and budget < 0:
                break
            taken.append(item)
            self._sizes_of_caller.move_to_end(caller)
            self.discard(caller, item)
        return taken

    def take_all(self) -> list[Item]:
        items = list(self)
        self._sizes_of_caller.clear()
        self._count = 0
        return items
