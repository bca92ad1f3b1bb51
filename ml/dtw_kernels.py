"""Compiled dynamic time warping (DTW): distances to centres, and barycentres.

One DTW table is too small and too sequential to vectorise, so 64 series are warped side by side,
one per SIMD lane. Lanes never mix and fastmath is off, so a series' distance is the same in any
batch. The kernels are single-threaded and release the GIL: run several fits in threads.

Kernels trust their arguments: C-contiguous float64 and int64 arrays that agree in shape.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
LaneMasks = NDArray[np.uint64]

# One bit of a uint64 per lane, so that a single integer operation steps 64 warping paths.
LANES = 64

# The limits of tslearn's barycentre averaging: the same start then reaches the same clusters.
MAX_AVERAGING_STEPS = 30
AVERAGING_TOLERANCE = 1e-5

kernel = njit(cache=True, nogil=True, error_model="numpy")


class Blocks(NamedTuple):
    """Series laid out with one per lane. Spare lanes and points past a series' end are zero."""

    points: Floats  # (n_blocks, longest, dims, LANES)
    lengths: Integers  # (n_blocks, LANES)
    rows: Integers  # (n,): the input row that each lane holds


@kernel
def pack(values: Floats, lengths: Integers, rows: Integers) -> Blocks:
    """Lay out `rows` of `values` (n, longest, dims), which must be listed longest series first.

    A block then costs only as much as the series in its first lane.
    """
    _, longest, dims = values.shape
    n_blocks = (len(rows) + LANES - 1) // LANES
    points = np.zeros((n_blocks, longest, dims, LANES))
    lane_lengths = np.zeros((n_blocks, LANES), np.int64)
    for position in range(len(rows)):
        block, lane = uint64(position // LANES), uint64(position % LANES)
        row = uint64(rows[position])
        lane_lengths[block, lane] = lengths[row]
        for i in range(lengths[row]):
            for dim in range(dims):
                points[block, i, dim, lane] = values[row, i, dim]
    return Blocks(points, lane_lengths, rows)


@kernel
def _warp(
    points: Floats,
    lengths: Integers,
    centre: Floats,
    table: Floats,
    squared: Floats,
    moves: LaneMasks,
) -> None:
    """Write a block's squared DTW distances from `centre` (size, dims) to `squared` (LANES,).

    `table` (2, size + 1, LANES) is scratch space for two rows of accumulated costs. Unless it is
    empty, `moves` (longest, size, 2) records the lanes that reach each cell diagonally, and those
    for which a step along the series is no dearer than a step along the centre.
    """
    size, dims = centre.shape
    above, here = table[0], table[1]
    for j in range(size + 1):
        for lane in range(LANES):
            above[j, lane] = np.inf if j else 0.0
    for i in range(lengths[0]):
        for lane in range(LANES):
            here[0, lane] = np.inf
        for j in range(size):
            for lane in range(LANES):
                here[j + 1, lane] = 0.0
            for dim in range(dims):
                target = centre[j, dim]
                for lane in range(LANES):
                    gap = points[i, dim, lane] - target
                    here[j + 1, lane] += gap * gap
            for lane in range(LANES):
                here[j + 1, lane] += min(above[j, lane], above[j + 1, lane], here[j, lane])
            if len(moves):
                diagonal = along_series = uint64(0)
                for lane in range(LANES):
                    corner, up, left = above[j, lane], above[j + 1, lane], here[j, lane]
                    diagonal |= uint64(corner <= min(up, left)) << uint64(lane)
                    along_series |= uint64(up <= left) << uint64(lane)
                moves[i, j, 0], moves[i, j, 1] = diagonal, along_series
        for lane in range(LANES):
            squared[lane] = here[size, lane] if i < lengths[lane] else squared[lane]
        above, here = here, above


@kernel
def squared_distances(blocks: Blocks, centres: Floats) -> Floats:
    """Squared DTW distances (k, n) from `centres` (k, size, dims), in the input's row order."""
    k, size, _ = centres.shape
    n = len(blocks.rows)
    result = np.zeros((k, n))
    table, squared = np.zeros((2, size + 1, LANES)), np.zeros(LANES)
    no_moves = np.zeros((0, 0, 0), np.uint64)
    for block in range(len(blocks.points)):
        first = block * LANES
        for cluster in range(k):
            _warp(
                blocks.points[block],
                blocks.lengths[block],
                centres[cluster],
                table,
                squared,
                no_moves,
            )
            for lane in range(min(LANES, n - first)):
                result[cluster, uint64(blocks.rows[first + lane])] = squared[lane]
    return result


@kernel
def _add_aligned_points(
    points: Floats, lengths: Integers, moves: LaneMasks, on_path: LaneMasks, sums: Floats
) -> None:
    """Walk a block's paths back, adding each point to the centre points that it aligns with.

    `sums` is (size, dims + 1, LANES), whose last coordinate counts the points added.
    `on_path` (size,) is scratch space for the lanes whose path crosses each cell of a row.
    """
    size, dims = len(sums), points.shape[1]
    for j in range(size):
        on_path[j] = 0
    for i in range(lengths[0] - 1, -1, -1):
        entering = uint64(0)
        for lane in range(LANES):
            entering |= uint64(lengths[lane] == i + 1) << uint64(lane)
        leaving_diagonally = uint64(0)
        for j in range(size - 1, -1, -1):
            lanes = on_path[j] | entering
            diagonal, along_series = moves[i, j, 0], moves[i, j, 1]
            on_path[j] = leaving_diagonally | (lanes & ~diagonal & along_series)
            leaving_diagonally = lanes & diagonal
            entering = lanes & ~diagonal & ~along_series
            if not lanes:
                continue
            for dim in range(dims):
                for lane in range(LANES):
                    point = points[i, dim, lane]
                    sums[j, dim, lane] += point if lanes & (uint64(1) << uint64(lane)) else 0.0
            for lane in range(LANES):
                sums[j, dims, lane] += 1.0 if lanes & (uint64(1) << uint64(lane)) else 0.0


@kernel
def move_to_barycentre(members: Blocks, centre: Floats) -> None:
    """Refine `centre` (size, dims) in place by DTW barycentre averaging (DBA) of `members`."""
    size, dims = centre.shape
    table, squared = np.zeros((2, size + 1, LANES)), np.zeros(LANES)
    moves = np.zeros((members.points.shape[1], size, 2), np.uint64)
    on_path = np.zeros(size, np.uint64)
    previous_cost = np.inf
    for _ in range(MAX_AVERAGING_STEPS):
        sums, costs = np.zeros((size, dims + 1, LANES)), np.zeros(LANES)
        for block in range(len(members.points)):
            points, lengths = members.points[block], members.lengths[block]
            _warp(points, lengths, centre, table, squared, moves)
            _add_aligned_points(points, lengths, moves, on_path, sums)
            for lane in range(LANES):
                costs[lane] += squared[lane] if lengths[lane] else 0.0
        for j in range(size):
            count = sums[j, dims].sum()
            for dim in range(dims):
                centre[j, dim] = sums[j, dim].sum() / count
        cost = costs.sum() / len(members.rows)
        if previous_cost - cost < AVERAGING_TOLERANCE:
            break
        previous_cost = cost
