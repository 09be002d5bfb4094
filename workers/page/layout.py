"""A block tree as arrays, so that a question about every block or region is one NumPy call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.page.blocks import BlockTree

Floats = NDArray[Any]  # or whole numbers, or flags: whatever adds up
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]

_LEVELS = 5


class Layout:
    """The page's regions: boxes, with wrappers around the very same blocks counted as one."""

    def __init__(self, block_tree: BlockTree) -> None:
        boxes = block_tree.boxes
        starts = np.array([box.start for box in boxes])
        ends = np.array([box.end for box in boxes])
        is_new = np.ones(len(boxes), bool)
        is_new[1:] = (starts[1:] != starts[:-1]) | (ends[1:] != ends[:-1])
        self.size = len(block_tree.blocks)
        self.box_of_block = np.array([block.box for block in block_tree.blocks])
        self.region_of_box: Indexes = np.cumsum(is_new) - 1
        self.outer_box = np.flatnonzero(is_new)
        self.starts, self.ends = starts[is_new], ends[is_new]
        self.box_parent = np.array([box.parent for box in boxes])
        self.parent = self.region_of_box[self.box_parent[is_new]]
        self.own = self.region_of_box[self.box_of_block]
        # Each block's ancestors, from the smallest region that holds another block too.
        is_alone = (self.ends - self.starts)[self.own] == 1
        levels = [np.where(is_alone, self.parent[self.own], self.own)]
        while len(levels) < _LEVELS:
            levels.append(self.parent[levels[-1]])
        self.levels = np.array(levels)
        self._reaches, reach = [], self.parent  # each region's 1st, 2nd, 4th, 8th... ancestor
        while reach.any():
            self._reaches.append(reach)
            reach = reach[reach]

    def totals(self, by_block: Floats) -> Floats:
        """For each region, the sum over its blocks."""
        running = running_sum(by_block)
        totals: Floats = running[self.ends] - running[self.starts]
        return totals

    def inherited(self, by_region: Floats) -> Floats:
        """For each block, the sum over the regions around it."""
        steps = np.bincount(self.starts, by_region, self.size + 1)
        steps -= np.bincount(self.ends, by_region, self.size + 1)
        return steps[:-1].cumsum()

    def blocks_in(self, regions: Mask) -> Mask:
        """For each block, whether any of these regions holds it."""
        return self.inherited(regions) > 0

    def down(self, combine: np.ufunc, by_region: NDArray[Any]) -> NDArray[Any]:
        """Combine each region's value with all its ancestors', doubling the reach each round."""
        for reach in self._reaches:
            by_region = combine(by_region, by_region[reach])
        return np.asarray(combine(by_region, by_region[0]))


def running_sum(values: Floats) -> Floats:
    running = np.zeros(len(values) + 1)
    np.add.accumulate(values, dtype=float, out=running[1:])
    return running


def shifted(values: Floats, by: int) -> Floats:
    """Each block's view of the block `by` places on, or zero past the page's edge."""
    moved = np.zeros(len(values))
    if by > 0:
        moved[:-by] = values[by:]
    else:
        moved[-by:] = values[:by]
    return moved


def around(values: Floats, reach: int) -> tuple[Floats, Floats]:
    """The sums over the `reach` blocks before each block, and over those after it."""
    running, size = running_sum(values), len(values)
    padded = np.concatenate([np.zeros(reach), running, np.full(reach, running[-1])])
    return running[:-1] - padded[:size], padded[2 * reach + 1 :] - running[1:]


def since(marked: Mask) -> Indexes:
    """For each block, the latest marked block at or before it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))
