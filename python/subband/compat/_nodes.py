"""The nodes of a tree of wavelet packets, whose children are made when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._libraries import Array
from ._levels import keys
from ._single import dwtn, idwtn
from ._steps import samples
from ._wavelets import dwt_max_level


class BaseNode:
    """A band, and its own bands as its children. `node[path]` gives, sets or deletes any node below it."""

    #: For each child's name in a path, its key in `dwtn`.
    _keys: Mapping[str, str]

    def __init__(self, parent: BaseNode | None, data: Array, node_name: str) -> None:
        self.parent, self.data = parent, data
        self.wavelet: Any = parent and parent.wavelet
        self.mode: Any = parent and parent.mode
        self.axes: Any = parent and parent.axes
        self.level: int = parent.level + 1 if parent else 0
        self.path_tuple: tuple[str, ...] = (*parent.path_tuple, node_name) if parent else ()
        self.path = "".join(self.path_tuple)
        self._maxlevel: int | None = parent.maxlevel if parent else None
        # A merge gives an odd side back one longer.
        self._shape = getattr(data, "shape", None)
        self._children: dict[str, BaseNode] = {}

    def _child(self, data: Array, part: str) -> BaseNode:
        raise NotImplementedError

    @property
    def PARTS(self) -> tuple[str, ...]:
        """The names of its children."""
        return tuple(self._keys)

    @property
    def PART_LEN(self) -> int:
        """The letters of each in a path."""
        return len(self.PARTS[0])

    @property
    def node_name(self) -> str:
        """The last part of its path."""
        return self.path[-self.PART_LEN :]

    @property
    def maxlevel(self) -> int | None:
        """The level of the deepest nodes. Unless it was given, it follows from the nearest data above."""
        node: BaseNode | None = self
        while self._maxlevel is None and node is not None:
            if node._maxlevel is None and node.data is not None:
                node._maxlevel = node.level + dwt_max_level(
                    min(np.shape(node.data)[axis] for axis in self._axes), self.wavelet
                )
            self._maxlevel, node = node._maxlevel, node.parent
        return self._maxlevel

    @property
    def _axes(self) -> Sequence[int]:
        return self.axes if isinstance(self.axes, Sequence) else [self.axes]

    @property
    def is_empty(self) -> bool:
        """Whether it has no data."""
        return self.data is None

    @property
    def has_any_subnode(self) -> bool:
        """Whether it has a child."""
        return bool(self._children)

    def _can_split(self) -> bool:
        return self.level < (self.maxlevel or 0)

    def decompose(self) -> tuple[BaseNode, ...]:
        """Makes the children that it lacks, and returns them all."""
        if not self._can_split():
            raise ValueError(f"the tree ends at level {self.maxlevel}")
        bands = {} if self.is_empty else dwtn(self.data, self.wavelet, self.mode, self._axes)
        for part, key in self._keys.items():
            if part not in self._children:
                self._children[part] = self._child(bands.get(key), part)
        return tuple(self._children[part] for part in self._keys)

    def reconstruct(self, update: bool = False) -> Array:
        """Its data as its leaves have it, where those that are missing are zeros. With `update`, the nodes keep theirs."""
        if not self._children:
            return self.data
        bands = {self._keys[part]: child.reconstruct(update) for part, child in self._children.items()}
        data = idwtn(bands, self.wavelet, self.mode, self._axes)
        data = data if self._shape is None else data[tuple(map(slice, self._shape))]
        if update:
            self.data = data
        return data

    def get_subnode(self, part: str, decompose: bool = True) -> BaseNode | None:
        """The child with this name, or None if there is none and it cannot or may not `decompose`."""
        if part not in self._keys:
            raise ValueError(f"Subnode name must be in [{', '.join(map(repr, self._keys))}], not {part!r}.")
        if part not in self._children and decompose and not self.is_empty:
            self.decompose()
        return self._children.get(part)

    def _parts(self, path: str | Sequence[str]) -> list[str]:
        text = "".join(path) if isinstance(path, tuple | list) else path
        if not isinstance(text, str):
            raise TypeError(f"a path is a string or a tuple of them, not {type(path).__name__}")
        parts = [text[start : start + self.PART_LEN] for start in range(0, len(text), self.PART_LEN)]
        if self.maxlevel is not None and self.level + len(parts) > self.maxlevel:
            raise IndexError(f"the path {path!r} is too long for a tree that ends at level {self.maxlevel}")
        return parts

    def __getitem__(self, path: str | Sequence[str]) -> BaseNode:
        node = self
        for part in self._parts(path):
            child = node.get_subnode(part)
            if child is None:
                raise TypeError(f"the node {node.path + part!r} has no data to come from")
            node = child
        return node

    def __setitem__(self, path: str | Sequence[str], data: Array) -> None:
        node = self
        for part in self._parts(path):
            node = node.get_subnode(part, False) or node._children.setdefault(part, node._child(None, part))
        node.data = samples(data.data if isinstance(data, BaseNode) else data)

    def __delitem__(self, path: str | Sequence[str]) -> None:
        node = self[path]
        if node.parent is not None:
            del node.parent._children[node.node_name]
            node.parent = None

    def __getattr__(self, part: str) -> BaseNode | None:
        if part.startswith("_") or part not in self._keys:
            raise AttributeError(part)
        return self._children.get(part)

    def _visited(self, decompose: bool) -> list[BaseNode]:
        children = [self.get_subnode(part, decompose) for part in self._keys] if self._can_split() else []
        return [child for child in children if child is not None]

    def walk(
        self,
        func: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        decompose: bool = True,
    ) -> None:
        """Calls `func` on it, and goes on to its children if that returns true."""
        if func(self, *args, **(kwargs or {})):
            for child in self._visited(decompose):
                child.walk(func, args, kwargs, decompose)

    def walk_depth(
        self,
        func: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        decompose: bool = True,
    ) -> None:
        """Calls `func` on every node, the children before their parent."""
        for child in self._visited(decompose):
            child.walk_depth(func, args, kwargs, decompose)
        func(self, *args, **(kwargs or {}))

    def get_leaf_nodes(self, decompose: bool = False) -> list[BaseNode]:
        """The nodes that have no children, after making all that can be made if it may `decompose`."""
        children = self._visited(decompose)
        return (
            [leaf for child in children for leaf in child.get_leaf_nodes(decompose)] if children else [self]
        )

    def __str__(self) -> str:
        return f"{self.path}: {self.data}"


class Node(BaseNode):
    """A node along one axis, with the children a and d."""

    A, D = "ad"
    _keys = {"a": "a", "d": "d"}  # noqa: RUF012

    def _child(self, data: Array, part: str) -> BaseNode:
        return Node(self, data, part)


class Node2D(BaseNode):
    """A node along two axes, with the children a, h, v and d."""

    LL, HL, LH, HH = "ahvd"
    _keys = {"a": "aa", "h": "da", "v": "ad", "d": "dd"}  # noqa: RUF012

    def _child(self, data: Array, part: str) -> BaseNode:
        return Node2D(self, data, part)

    def expand_2d_path(self, path: str) -> tuple[str, str]:
        """The path down the columns and that along the rows, in the letters l and h."""
        down, across = ("".join("lh"["ad".index(self._keys[part][axis])] for part in path) for axis in (0, 1))
        return down, across


class NodeND(BaseNode):
    """A node along any axes, whose children have the keys of `dwtn`."""

    def __init__(
        self, parent: BaseNode | None, data: Array, node_name: str, ndim: int, ndim_transform: int
    ) -> None:
        self._keys = {key: key for key in keys(ndim_transform)}
        self.ndim, self.ndim_transform = ndim, ndim_transform
        super().__init__(parent, data, node_name)

    def _child(self, data: Array, part: str) -> BaseNode:
        return NodeND(self, data, part, self.ndim, self.ndim_transform)
