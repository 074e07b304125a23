from chamferdist import ChamferDistance
from chamferdist.chamfer import knn_points

from support import grads, ints, rand


def case_distances():
    source, target = rand(3, 40, 3), rand(3, 25, 3)
    for options in (
        {},
        {"reverse": True},
        {"bidirectional": True},
        {"point_reduction": "mean", "batch_reduction": None},
    ):
        yield str(options), lambda: grads(lambda a, b: ChamferDistance()(a, b, **options), source, target)


def case_neighbours():
    first, second, lengths = rand(2, 12, 4), rand(2, 9, 4), ints(5, 2) + 4
    return grads(lambda a, b: tuple(knn_points(a, b, lengths2=lengths, K=3, return_nn=True)), first, second)
