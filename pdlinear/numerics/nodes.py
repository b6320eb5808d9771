"""Sums over rows of the squares of surfaces, at a cost for each row that does not grow with their number.

Between two knots a curve is a line, so the product of two is a quadratic, and three values fix it: those at the two
knots and halfway between them. Those places are the *nodes*. Each row's weight is shared out among the nine nodes
around it in two columns, as Lagrange interpolation would, and any such product is then summed over nodes, not rows.
"""

from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located

_MOST_DENSE_NODES = 100_000
_ROWS_AT_ONCE = 16_384


def cross_products(rows: Located, first: Floats, second: Floats) -> Floats:
    """The weighted sums of u[i] v[j] u[k] v[l], as a matrix with a row for each (i, j) and a column for each (k, l).

    `rows` has two columns. `first` holds the curves u at the slots of one, and `second` the curves v at the other's.
    """
    counts = first.shape[1], second.shape[1]
    if not len(rows):
        return np.zeros((counts[0] * counts[1],) * 2)
    sums = _products_at_nodes(first).T @ (rows.total(_node_weights, _ROWS_AT_ONCE) @ _products_at_nodes(second))
    return sums.reshape(np.repeat(counts, 2)).transpose(0, 2, 1, 3).reshape(counts[0] * counts[1], -1)


def _products_at_nodes(curves: Floats) -> Floats:
    """Shape (nodes, curves²). The two nodes past the last slot get no weight."""
    values = np.zeros((2 * len(curves) + 1, curves.shape[1]))
    values[:-1:2], values[1:-2:2] = curves, (curves[1:] + curves[:-1]) / 2
    return np.einsum("ni,nk->nik", values, values).reshape(len(values), -1)


def _node_weights(rows: Located) -> Any:
    from scipy.sparse import csr_array

    (ours, our_shares), (theirs, their_shares) = map(_nodes_around, rows.segments, rows.fractions)
    shape = 2 * rows.sizes[0] + 1, 2 * rows.sizes[1] + 1
    cells, weights = (ours * shape[1])[:, None] + theirs, (our_shares * rows.row_weights)[:, None] * their_shares
    table = csr_array((weights.ravel(), cells.ravel(), np.array([0, cells.size], np.int32)), (1, shape[0] * shape[1]))
    return table.toarray().reshape(shape) if table.shape[1] <= _MOST_DENSE_NODES else table.reshape(shape).tocsr()


def _nodes_around(segments: Ints, fractions: Floats) -> tuple[Ints, Floats]:
    """Each row's three nodes, and its shares in them: shape (3, rows)."""
    bulge = 2 * fractions * (1 - fractions)
    shares = np.array([1 - fractions - bulge, 2 * bulge, fractions - bulge])
    return 2 * segments.astype(np.int32) + np.arange(3, dtype=np.int32)[:, None], shares
