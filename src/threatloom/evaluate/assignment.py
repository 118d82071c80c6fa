"""The assignment problem, by the Hungarian method with shortest augmenting paths."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_FREE = -1


def best_assignment(gains: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns, paired one to one, with the greatest total gain."""
    costs = -np.asarray(gains, np.float64)
    if costs.shape[0] > costs.shape[1]:
        columns, rows = best_assignment(-costs.T)
        return rows, columns
    owners = np.full(costs.shape[1], _FREE)  # the row that holds each column
    row_prices, column_prices = np.zeros(costs.shape[0]), np.zeros(costs.shape[1])
    for row in range(costs.shape[0]):
        _place(row, costs, owners, row_prices, column_prices)
    taken = np.flatnonzero(owners != _FREE)
    return owners[taken], taken


def _place(
    new: int,
    costs: NDArray[np.float64],
    owners: NDArray[np.intp],
    row_prices: NDArray[np.float64],
    column_prices: NDArray[np.float64],
) -> None:
    """Give row `new` a column, moving other rows along the cheapest path to a free one."""
    slack = np.full(len(owners), np.inf)
    came_from = np.full(len(owners), _FREE)
    reached = np.zeros(len(owners), bool)
    row, column = new, _FREE
    while row != _FREE:
        offers = costs[row] - row_prices[row] - column_prices
        cheaper = ~reached & (offers < slack)
        slack[cheaper], came_from[cheaper] = offers[cheaper], column
        column = int(np.where(reached, np.inf, slack).argmin())
        step = slack[column]
        row_prices[[new, *owners[reached]]] += step
        column_prices[reached] -= step
        slack[~reached] -= step
        reached[column], row = True, owners[column]
    while column != _FREE:
        previous = came_from[column]
        owners[column] = new if previous == _FREE else owners[previous]
        column = previous
