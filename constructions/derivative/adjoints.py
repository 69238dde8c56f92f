"""Build the graph of a gradient from that of a number, by passing adjoints back along it."""

from collections import defaultdict
from functools import reduce

import numpy as np

from . import elementwise, linear
from .graph import Node, Shape, constant, in_order


def _summed_to(adjoint: Node, shape: Shape, wider: Shape) -> Node:
    """Undo broadcasting from `shape` to `wider`. An adjoint may itself be left to broadcast."""
    own, wanted = ((1,) * (len(wider) - len(each)) + each for each in (adjoint.shape, shape))
    spread = [axis for axis, length in enumerate(wider) if wanted[axis] != length]
    repeats = int(np.prod([wider[axis] for axis in spread if own[axis] == 1]))
    if not shape:
        adjoint = linear.total(adjoint)
    elif adjoint.shape:
        adjoint = linear.reshape(adjoint, own)
        for axis in (axis for axis in spread if own[axis] != 1):
            kept = (*adjoint.shape[:axis], 1, *adjoint.shape[axis + 1 :])
            adjoint = linear.reshape(linear.total(adjoint, axis), kept)
        adjoint = linear.reshape(adjoint, adjoint.shape[len(wider) - len(shape) :])
    return elementwise.multiply(adjoint, float(repeats))


def _added(node: Node, parts: list[Node | linear.Entries]) -> Node:
    """Add up the adjoints that a node's readers have passed back, with one array for all slices."""
    whole = [each for each in parts if isinstance(each, Node)]
    if entries := [each for each in parts if not isinstance(each, Node)]:
        whole.append(linear.assembled(node.shape, float, entries))
    return reduce(elementwise.add, whole) if whole else constant(0.0)


def gradient_of(number: Node, w: Node) -> Node:
    parts = defaultdict[Node, list[Node | linear.Entries]](list, {number: [constant(1.0)]})
    # An entry that `where` does not choose, or a divisor that overflows, has an adjoint of 0, which
    # must not meet an infinite derivative.
    maybe_absorbed = set[Node]()
    for node in reversed(in_order([number], known=lambda each: not each.varies)):
        if node is w:
            continue
        assert node.pull
        adjoint = _added(node, parts.pop(node))
        if not node.elementwise:
            adjoint = linear.broadcast(adjoint, node.shape)
        for position, given in enumerate(node.inputs):
            if not given.varies:
                continue
            passed = node.pull(adjoint, node, position)
            if node.elementwise:
                if (
                    node in maybe_absorbed
                    and not elementwise.selects(node)
                    and passed is not adjoint
                ):
                    passed = elementwise.where(elementwise.equal(adjoint, 0.0), 0.0, passed)
                passed = _summed_to(passed, given.shape, node.shape)
            parts[given].append(passed)
            if node in maybe_absorbed or position in node.absorbs:
                maybe_absorbed.add(given)
    return linear.broadcast(_added(w, parts[w]), w.shape)
