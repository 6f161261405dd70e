"""Spreading tiles over threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, are_large: bool = False
) -> Generator[Result]:
    """Results in the items' order. Only a few wait at a time, and fewer if they `are_large`."""
    if threads == 1:
        yield from map(work, items)
        return
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        yield from in_order_on(pool, work, items, threads if are_large else 2 * threads)


def in_order_on(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Generator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
