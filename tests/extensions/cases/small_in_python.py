"""The extension in fixtures/small, written with torch's operations: libtorch takes a minute to build against."""

import torch


def smooth(x, decay=0.5):
    if x.dim() != 2 or not x.is_floating_point():
        raise RuntimeError("x must be a matrix of floats")
    columns = []
    for column in x.unbind(1):
        columns.append(column + decay * columns[-1] if columns else column)
    return torch.stack(columns, 1)


def row_sums(x):
    return x.sum(1)


def every_other(x, row):
    result = x * 2
    result[::2] = row
    return result
