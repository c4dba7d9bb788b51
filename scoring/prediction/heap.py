"""A binary max-heap in an array whose element 0 is its size. `heapq` needs a list, which is slow in a kernel."""

from scoring.jit import compile_kernel
from scoring.text.ranges import Array


@compile_kernel(forceinline=True)
def push_heap(heap: Array, value: int) -> None:
    heap[0] += 1
    index = heap[0]
    while index > 1 and heap[index >> 1] < value:
        heap[index] = heap[index >> 1]
        index >>= 1
    heap[index] = value


@compile_kernel(forceinline=True)
def pop_heap(heap: Array) -> int:
    """Remove and return the highest value."""
    highest = heap[1]
    last = heap[heap[0]]
    heap[0] -= 1
    index = 1
    while 2 * index <= heap[0]:
        child = 2 * index
        if child < heap[0] and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] < last:
            break
        heap[index] = heap[child]
        index = child
    heap[index] = last
    return highest
