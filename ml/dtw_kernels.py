"""Compiled dynamic time warping (DTW): distances to centres, and barycentres.

One DTW table is too small and too sequential to vectorise, so series are warped side by side,
one per SIMD lane. Lanes never mix and fastmath is off, so a series' distance is the same in any
batch. The kernels are single-threaded and release the GIL: run several fits in threads.

Kernels trust their arguments: C-contiguous float64 and int64 arrays that agree in shape.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from phenotrail.ml.lanes import (
    LANES,
    at_most,
    count,
    least,
    load,
    multiply_add,
    only,
    spread,
    store,
)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# The limits of tslearn's barycentre averaging: the same start then reaches the same clusters.
MAX_AVERAGING_STEPS = 30
AVERAGING_TOLERANCE = 1e-5
# A large cluster's centre creeps on for many steps, which the next reassignment overtakes. It
# stops at a step that gains under this share of the cost.
LARGE_CLUSTER, SMALL_GAIN = 200, 1e-4

# A tuple's length is known when compiling, so the kernels are unrolled for paths on the map.
PLANE = (0, 1)

kernel = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


class Blocks(NamedTuple):
    """Series laid out with one per lane. Spare lanes and points past a series' end are zero."""

    points: Floats  # (n_blocks, longest, dims, LANES)
    ends: Integers  # (n_blocks, longest): the lanes whose series ends at each point
    lengths: Integers  # (n_blocks,): of the first lane, which is the longest
    rows: Integers  # (n,): the input row that each lane holds
    plane: tuple[int, ...]  # PLANE for points in two dimensions, and otherwise empty


@kernel
def pack(values: Floats, lengths: Integers, rows: Integers, plane: tuple[int, ...]) -> Blocks:
    """Lay out `rows` of `values` (n, longest, dims), which must be listed longest series first."""
    _, longest, dims = values.shape
    n_blocks, flat = (len(rows) + LANES - 1) // LANES, values.reshape(len(values), -1)
    points, ends = np.zeros((n_blocks, longest * dims, LANES)), np.zeros((n_blocks, longest), "i8")
    block_lengths = np.empty(n_blocks, np.int64)
    for position in range(len(rows)):
        block, lane, row = uint64(position // LANES), position % LANES, uint64(rows[position])
        if lane == 0:
            block_lengths[block] = lengths[row]
        ends[block, uint64(lengths[row] - 1)] |= 1 << lane
        for place in range(lengths[row] * dims):
            points[block, uint64(place), uint64(lane)] = flat[row, uint64(place)]
    return Blocks(points.reshape(n_blocks, longest, dims, LANES), ends, block_lengths, rows, plane)


@inlined
def _warp(blocks: Blocks, block: int, centre: Floats, row: Floats, moves: Integers | None) -> Any:
    """A block's squared DTW distances from `centre` (size, dims). Spare lanes get zero.

    `row` (size, LANES) is scratch space for accumulated costs. `moves` (longest, size, 2) records
    the lanes that reach each cell diagonally, and those for which a step along the series is no
    dearer than a step along the centre.
    """
    points, ends = blocks.points, blocks.ends
    size, longest, dims = len(centre), points.shape[1], len(blocks.plane) or points.shape[2]
    never, squared = spread(np.inf), spread(0.0)
    for j in range(size):
        store(row, j, never)
    for i in range(blocks.lengths[block]):
        corner, left, first = spread(np.inf if i else 0.0), never, (block * longest + i) * dims
        for j in range(size):
            cost = spread(0.0)
            for dim in range(dims):
                gap = load(points, first + dim) - spread(centre[j, dim])
                cost = multiply_add(gap, gap, cost)
            up = load(row, j)
            straight = least(up, left)
            if moves is not None:
                moves[i, j, 0], moves[i, j, 1] = at_most(corner, straight), at_most(up, left)
            corner, left = up, cost + least(corner, straight)
            store(row, j, left)
        if ends[block, i]:
            squared = squared + only(ends[block, i], left)
    return squared


@kernel
def squared_distances(blocks: Blocks, centre: Floats) -> Floats:
    """Squared DTW distances (n,) from `centre` (size, dims). `blocks` must hold every row."""
    row, by_lane = np.empty((len(centre), LANES)), np.empty(len(blocks.points) * LANES)
    for block in range(len(blocks.points)):
        store(by_lane, block, _warp(blocks, block, centre, row, None))
    result = np.empty(len(blocks.rows))
    for lane, input_row in enumerate(blocks.rows):
        result[uint64(input_row)] = by_lane[uint64(lane)]
    return result


@kernel
def nearest(squared: Floats) -> tuple[Integers, Floats]:
    """Each column's first least row, and its value. numpy is slow along so short an axis."""
    labels, values = np.zeros(squared.shape[1], np.int64), squared[0].copy()
    for row in range(1, len(squared)):
        for column in range(len(values)):
            labels[column] = row if squared[row, column] < values[column] else labels[column]
            values[column] = min(values[column], squared[row, column])
    return labels, values


@inlined
def _add_aligned_points(
    blocks: Blocks, block: int, moves: Integers, on_path: Integers, sums: Floats, counts: Integers
) -> None:
    """Walk a block's paths back, adding each point to the centre points that it aligns with.

    `sums` is (size, dims, LANES), and `counts` (size,) counts the points added.
    `on_path` (size,) is scratch space for the lanes whose path crosses each cell of a row.
    """
    points, ends = blocks.points, blocks.ends
    size, longest, dims = len(sums), points.shape[1], len(blocks.plane) or points.shape[2]
    for j in range(size):
        on_path[j] = 0
    for i in range(blocks.lengths[block] - 1, -1, -1):
        entering, leaving_diagonally = ends[block, uint64(i)], 0
        for back in range(size):
            j = size - 1 - back
            lanes = on_path[uint64(j)] | entering
            diagonal, along_series = moves[uint64(i), uint64(j), 0], moves[uint64(i), uint64(j), 1]
            on_path[uint64(j)] = leaving_diagonally | (lanes & ~diagonal & along_series)
            leaving_diagonally = lanes & diagonal
            entering = lanes & ~diagonal & ~along_series
            if lanes:
                counts[uint64(j)] += count(lanes)
                for dim in range(dims):
                    point = load(points, (block * longest + i) * dims + dim)
                    store(sums, j * dims + dim, load(sums, j * dims + dim) + only(lanes, point))


@kernel
def move_to_barycentre(members: Blocks, centre: Floats) -> None:
    """Refine `centre` (size, dims) in place by DTW barycentre averaging (DBA) of `members`."""
    size, dims = centre.shape
    row, costs, on_path = np.empty((size, LANES)), np.empty(LANES), np.empty(size, np.int64)
    moves = np.empty((members.points.shape[1], size, 2), np.int64)
    previous_cost, small_gain = np.inf, SMALL_GAIN if len(members.rows) > LARGE_CLUSTER else 0.0
    for _ in range(MAX_AVERAGING_STEPS):
        sums, counts, total = np.zeros((size, dims, LANES)), np.zeros(size, "i8"), spread(0.0)
        for block in range(len(members.points)):
            total = total + _warp(members, block, centre, row, moves)
            _add_aligned_points(members, block, moves, on_path, sums, counts)
        for j in range(size):
            for dim in range(dims):
                centre[j, dim] = sums[j, dim].sum() / counts[j]
        store(costs, 0, total)
        cost = costs.sum() / len(members.rows)
        if previous_cost - cost < max(AVERAGING_TOLERANCE, small_gain * cost):
            break
        previous_cost = cost
