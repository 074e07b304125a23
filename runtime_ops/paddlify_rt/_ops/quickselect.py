"""Hoare's selection with a median of three. Among equal elements it ends on the one that torch's kthvalue reports."""

from __future__ import annotations


def quickselect(values: list[float], k: int) -> int:
    """The position in `values` of its k-th smallest element, counted from 0. NaN is the largest."""
    keys = [(True, 0.0) if value != value else (False, value) for value in values]
    at = list(range(len(values)))

    def order(first: int, second: int) -> None:
        if keys[at[first]] > keys[at[second]]:
            at[first], at[second] = at[second], at[first]

    low, high = 0, len(at) - 1
    while high > low + 1:
        middle = (low + high) // 2
        at[middle], at[low + 1] = at[low + 1], at[middle]
        order(low + 1, high)
        order(low, high)
        order(low + 1, low)
        pivot, left, right = keys[at[low]], low + 2, high - 1
        while True:
            while pivot > keys[at[left]]:
                left += 1
            while keys[at[right]] > pivot:
                right -= 1
            if right < left:
                break
            at[left], at[right] = at[right], at[left]
            left, right = left + 1, right - 1
        at[low], at[right] = at[right], at[low]
        low, high = left if right <= k else low, right - 1 if right >= k else high
    if high == low + 1:
        order(low, high)
    return at[k]
