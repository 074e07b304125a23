"""The type annotations that TorchScript understands."""

from typing import Any, Dict, List, Optional, Tuple, Union  # noqa: UP035

__all__ = [
    "Any",
    "BroadcastingList1",
    "BroadcastingList2",
    "BroadcastingList3",
    "Dict",
    "List",
    "Optional",
    "Tuple",
    "Union",
]


class _BroadcastingList:
    """`BroadcastingList2[int]` is one int, or a list of them."""

    def __getitem__(self, item: Any) -> Any:
        return Union[item, list[item]]


BroadcastingList1 = BroadcastingList2 = BroadcastingList3 = _BroadcastingList()
