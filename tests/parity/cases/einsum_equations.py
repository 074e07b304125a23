"""einsum and tensordot, on chosen equations and on random ones."""

import random

import torch

from support import exported, grads, ints, raises, rand

EQUATIONS = [
    ("b h i d, b h j d -> b h i j", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("bhij,bhjd->bihd", (2, 3, 4, 6), (2, 3, 6, 5)),
    ("ji,jk", (3, 2), (3, 4)),
    ("i,j->ij", (3,), (2,)),
    ("i,i", (3,), (3,)),
    ("ii", (3, 3)),
    ("iii->i", (2, 2, 2)),
    ("iji,jk->ki", (2, 3, 2), (3, 4)),
    ("...ii->...i", (2, 3, 3)),
    ("...i,...i", (2, 1, 3), (4, 3)),
    ("a...b,b...->...a", (2, 5, 1, 3), (3, 4)),
    ("...a->a", (2, 3, 4)),
    ("..., f -> ... f", (2, 3), (4,)),
    ("bA", (2, 3)),
    ("ij,jk->ik", (2, 1), (3, 4)),
    ("ij,ij->ij", (1, 3), (2, 1)),
    (",i->", (), (3,)),
    (",", (), ()),
    ("bn,anm,bm->ba", (2, 3), (4, 3, 5), (2, 5)),
    ("ij,jk->ik", (2, 0), (0, 3)),
    ("bij,bjk->bik", (0, 2, 3), (0, 3, 2)),
    ("abcdefg,gh->hgfedcba", (2, 1, 2, 1, 2, 2, 3), (3, 2)),
    ("abcdefg,abcdefg->abcdef", (2, 1, 2, 1, 2, 2, 3), (2, 1, 2, 1, 2, 2, 3)),
]


def with_grads(equation, shapes):
    return grads(lambda *x: torch.einsum(equation, *x), *(rand(*shape, dtype=torch.float64) for shape in shapes))


def case_equations():
    for equation, *shapes in EQUATIONS:
        yield f"{equation} {shapes}", lambda: with_grads(equation, shapes)


def case_random_equations():
    chance = random.Random(0)
    for _ in range(250):
        lengths = {letter: chance.randint(1, 3) for letter in "abcdE"}
        terms = ["".join(chance.choices("abcdE", k=chance.randint(0, 4))) for _ in range(chance.randint(1, 4))]
        shapes = []
        for term in terms:
            own = {letter: 1 if chance.random() < 0.15 else length for letter, length in lengths.items()}
            shapes.append([own[letter] for letter in term])
        used = sorted(set("".join(terms)))
        output = "->" + "".join(chance.sample(used, chance.randint(0, len(used)))) if chance.random() < 0.8 else ""
        equation = ",".join(terms) + output
        yield f"{equation} {shapes}", lambda: with_grads(equation, shapes)


def case_forms_and_dtypes():
    a, b = rand(2, 3), rand(3, 4)
    yield "list", lambda: (torch.einsum("ij,jk", [a, b]), torch.einsum("ij,jk->ki", (a, b)))
    yield "sublists", lambda: (torch.einsum(a, [0, 30], b, [30, 2]), torch.einsum(a, [..., 1], b, [1, 2], [2, ...]))
    yield "integers", lambda: torch.einsum("ij,jk", ints(9, 2, 3), ints(9, 3, 2))
    yield "int32 sum", lambda: torch.einsum("ij->i", ints(9, 2, 3).int())
    yield "mixed outer", lambda: torch.einsum("i,j->ij", torch.arange(3), rand(2))
    yield "mask", lambda: torch.einsum("ij,ij->ij", a > 0, a)
    yield "complex", lambda: grads(lambda x, y: torch.einsum("ij,kj->ik", x, y), a * (1 + 2j), b.t() * (3 - 1j))
    yield "frozen", lambda: grads(lambda x: torch.einsum("ij,jk", x, b), a)

    def write_diagonal():
        square = torch.zeros(3, 3)
        torch.einsum("ii->i", square)[:] = 2
        return square

    yield "view", write_diagonal
    for equation in ("ij", "ij,jk,k", "ijk,jk", "ij,ik", "ii,jk", "ij,jk->ii", "ij,jk->z", "i1,jk", "i.j,jk"):
        yield f"refuses {equation}", lambda: raises(lambda: torch.einsum(equation, a, b))


def case_tensordot():
    for index, dims in enumerate([0, 1, 2, ([0, 2], [2, 1]), ([-1], [0]), ([], []), torch.tensor([[1], [2]])]):
        yield index, lambda: grads(lambda a, b: torch.tensordot(a, b, dims), rand(3, 3, 3), rand(3, 3, 3))


class Attention(torch.nn.Module):
    def forward(self, x):
        scores = torch.einsum("bhid,bhjd->bhij", x, x)
        mixed = torch.einsum("...ij,...jd->...id", scores, x)
        across = torch.einsum("bhid,chid->bc", x, x), torch.einsum("bhid,dk->kbi", x, torch.ones(5, 2))
        return mixed, across, torch.einsum("bhii->b", scores), torch.einsum("bhid,bhid->bh", x, x[:1])


def case_export():
    return exported(Attention(), rand(2, 3, 4, 5))
