"""Flatten nested containers to their leaves, and build them again."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Callable, NamedTuple, Optional

from paddlify_rt._core.sizes import Size

from ._key_paths import GetAttrKey, KeyPath, MappingKey, SequenceKey, key_get, keystr

__all__ = [
    "Context",
    "GetAttrKey",
    "KeyPath",
    "LeafSpec",
    "MappingKey",
    "PyTree",
    "SUPPORTED_NODES",
    "SequenceKey",
    "TreeSpec",
    "_dict_flatten",
    "_dict_flatten_with_keys",
    "_dict_unflatten",
    "_get_node_type",
    "_register_pytree_node",
    "arg_tree_leaves",
    "key_get",
    "keystr",
    "register_dataclass",
    "register_pytree_node",
    "tree_all",
    "tree_all_only",
    "tree_any",
    "tree_any_only",
    "tree_flatten",
    "tree_flatten_with_path",
    "tree_is_leaf",
    "tree_iter",
    "tree_leaves",
    "tree_leaves_with_path",
    "tree_map",
    "tree_map_",
    "tree_map_only",
    "tree_map_only_",
    "tree_map_with_path",
    "tree_structure",
    "tree_unflatten",
]

PyTree = Any
Context = Any
_IsLeaf = Optional[Callable[[Any], bool]]


class _NodeKind(NamedTuple):
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Context]]
    unflatten_fn: Callable[[Any, Context], Any]
    flatten_with_keys_fn: Callable[[Any], tuple[Iterable[tuple[Any, Any]], Context]] | None = None


def _flatten_sequence(node: Any) -> tuple[list[Any], Context]:
    return list(node), None


def _dict_flatten(node: Any) -> tuple[list[Any], Context]:
    return list(node.values()), list(node)


def _dict_unflatten(values: Iterable[Any], context: Context) -> dict[Any, Any]:
    return dict(zip(context, values))


def _dict_flatten_with_keys(d: Any) -> tuple[list[tuple[Any, Any]], Context]:
    return [(MappingKey(key), value) for key, value in d.items()], list(d)


# Types are matched exactly, so an unregistered subclass is a leaf. `NamedTuple` stands for every named tuple.
SUPPORTED_NODES: dict[Any, _NodeKind] = {
    tuple: _NodeKind(_flatten_sequence, lambda values, _: tuple(values)),
    list: _NodeKind(_flatten_sequence, lambda values, _: list(values)),
    Size: _NodeKind(_flatten_sequence, lambda values, _: Size(values)),
    dict: _NodeKind(_dict_flatten, _dict_unflatten),
    OrderedDict: _NodeKind(_dict_flatten, lambda values, keys: OrderedDict(zip(keys, values))),
    defaultdict: _NodeKind(
        lambda node: (list(node.values()), [node.default_factory, list(node)]),
        lambda values, context: defaultdict(context[0], zip(context[1], values)),
    ),
    deque: _NodeKind(lambda node: (list(node), node.maxlen), deque),
    NamedTuple: _NodeKind(lambda node: (list(node), type(node)), lambda values, cls: cls(*values)),
}


def register_pytree_node(
    cls: type,
    flatten_fn: Any,
    unflatten_fn: Any,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Any = None,
    from_dumpable_context: Any = None,
    flatten_with_keys_fn: Any = None,
) -> None:
    """The other keyword arguments serve serialised specs, which this module does not offer."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already a pytree node")
    SUPPORTED_NODES[cls] = _NodeKind(flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def register_dataclass(cls: Any, *, serialized_type_name: str | None = None) -> None:
    """Fields that hold None belong to the structure, not to the leaves."""

    def with_keys(node: Any) -> tuple[list[tuple[Any, Any]], Context]:
        names = [each.name for each in fields(cls) if each.init]
        given = [name for name in names if getattr(node, name) is not None]
        unset = [name for name in names if name not in given]
        return [(GetAttrKey(name), getattr(node, name)) for name in given], [given, unset]

    def flatten(node: Any) -> tuple[list[Any], Context]:
        pairs, context = with_keys(node)
        return [value for _, value in pairs], context

    def unflatten(values: Iterable[Any], context: Context) -> Any:
        return cls(**dict(zip(context[0], values)), **dict.fromkeys(context[1]))

    register_pytree_node(cls, flatten, unflatten, flatten_with_keys_fn=with_keys)


def _get_node_type(node: Any) -> Any:
    cls = type(node)
    if cls not in SUPPORTED_NODES and isinstance(node, tuple) and hasattr(cls, "_fields"):
        return NamedTuple
    return cls


def tree_is_leaf(tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return (is_leaf is not None and is_leaf(tree)) or _get_node_type(tree) not in SUPPORTED_NODES


@dataclass
class TreeSpec:
    """The structure of a tree without its leaves."""

    type: Any
    context: Context
    children_specs: list[TreeSpec]
    num_leaves: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.num_leaves = 1 if self.is_leaf() else sum(child.num_leaves for child in self.children_specs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, tuple(self.children_specs)))

    @property
    def num_children(self) -> int:
        return len(self.children_specs)

    @property
    def num_nodes(self) -> int:
        return 1 + sum(child.num_nodes for child in self.children_specs)

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"the tree has {self.num_leaves} leaves, but {len(leaves)} values were given")
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        children = [child._build(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The subtrees of `tree` that stand where this structure has leaves."""
        if self.is_leaf():
            return [tree]
        kind = _get_node_type(tree)
        mappings = (dict, OrderedDict, defaultdict)
        if kind in mappings and self.type in mappings:
            keys = self.context[1] if self.type is defaultdict else self.context
            if set(keys) != set(tree):
                raise ValueError(f"expected the keys {keys}, but got {list(tree)}")
            children = [tree[key] for key in keys]
        elif kind is self.type:
            flat, context = SUPPORTED_NODES[kind].flatten_fn(tree)
            children = list(flat)
            if len(children) != self.num_children or (kind is not deque and context != self.context):
                raise ValueError(f"a {type(tree).__name__} node has another structure than in the first tree")
        else:
            raise ValueError(f"expected a node of type {self.type}, but got {type(tree)}")
        return [part for spec, child in zip(self.children_specs, children) for part in spec.flatten_up_to(child)]


class LeafSpec(TreeSpec):
    def __init__(self) -> None:
        super().__init__(None, None, [])


def _describe(node: PyTree, leaves: list[Any], is_leaf: _IsLeaf) -> TreeSpec:
    if tree_is_leaf(node, is_leaf):
        leaves.append(node)
        return LeafSpec()
    kind = _get_node_type(node)
    children, context = SUPPORTED_NODES[kind].flatten_fn(node)
    return TreeSpec(kind, context, [_describe(child, leaves, is_leaf) for child in children])


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    leaves: list[Any] = []
    return leaves, _describe(tree, leaves, is_leaf)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    if not isinstance(treespec, TreeSpec):
        raise TypeError(
            f"tree_unflatten takes (leaves, treespec), but the second argument is a {type(treespec).__name__}"
        )
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> list[Any]:
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    return iter(tree_leaves(tree, is_leaf))


def tree_structure(tree: PyTree, is_leaf: _IsLeaf = None) -> TreeSpec:
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten([func(*row) for row in zip(leaves, *map(spec.flatten_up_to, rests))])


def tree_map_(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    leaves, spec = tree_flatten(tree, is_leaf)
    for row in zip(leaves, *map(spec.flatten_up_to, rests)):
        func(*row)
    return tree


def _selects(selector: Any, leaf: Any) -> bool:
    is_types = isinstance(selector, (type, tuple)) or not callable(selector)
    return isinstance(leaf, selector) if is_types else bool(selector(leaf))


def _only(selector: Any, func: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda leaf: func(leaf) if _selects(selector, leaf) else leaf


def tree_map_only(selector: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    return tree_map(_only(selector, func), tree, is_leaf=is_leaf)


def tree_map_only_(selector: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    return tree_map_(_only(selector, func), tree, is_leaf=is_leaf)


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(selector: Any, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return all(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if _selects(selector, leaf))


def tree_any_only(selector: Any, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return any(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if _selects(selector, leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    return tree_leaves((args, kwargs))


def _keyed_children(node: PyTree) -> Iterable[tuple[Any, Any]]:
    kind = _get_node_type(node)
    if (with_keys := SUPPORTED_NODES[kind].flatten_with_keys_fn) is not None:
        return with_keys(node)[0]
    if kind in (dict, OrderedDict, defaultdict):
        return _dict_flatten_with_keys(node)[0]
    if kind is NamedTuple:
        return zip(map(GetAttrKey, node._fields), node)
    if kind in (tuple, list, deque, Size):
        return [(SequenceKey(index), child) for index, child in enumerate(node)]
    raise ValueError(f"{kind} was registered without a flatten_with_keys_fn, so its leaves have no paths")


def tree_leaves_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    return [
        ((key, *path), leaf)
        for key, child in _keyed_children(tree)
        for path, leaf in tree_leaves_with_path(child, is_leaf)
    ]


def tree_flatten_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    pairs, spec = tree_flatten_with_path(tree, is_leaf)
    return spec.unflatten([func(*pair, *row) for pair, *row in zip(pairs, *map(spec.flatten_up_to, rests))])
