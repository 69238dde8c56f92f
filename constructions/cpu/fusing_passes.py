"""The compiler passes that fuse the array statements of users' code. No result changes by a bit.

Numba fuses the operators within one expression. These go on to fuse an expression with the
statement that reads it. Like `private_passes`, which applies them, they use Numba's private parts.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass

from .checks import check_in_place, check_power
from .formulas import INSTRUCTIONS, Formula, is_operand
from .vectors import add_formula, evaluated, subtract_formula, sum_of_formula

_IN_PLACE = {operator.iadd: add_formula, operator.isub: subtract_formula}
_PURE_EXPRESSIONS = ("arrayexpr", "binop", "unary", "getattr", "static_getitem", "getitem", "null")


def _expression(statement: Any, *operations: str) -> Any:
    """Return what a statement assigns, if that is an expression of one of these kinds."""
    value = statement.value if isinstance(statement, ir.Assign) else None
    return value if isinstance(value, ir.Expr) and value.op in operations else None


def _callee(state: Any, statement: Any) -> object:
    """Return the function that a statement calls, or None."""
    call = _expression(statement, "call")
    return call and getattr(state.typemap[call.func.name], "typing_key", None)


def _changes_nothing(state: Any, statement: Any) -> bool:
    """Tell whether a statement is sure to write to no array, so that a read may move past it."""
    if not isinstance(statement, ir.Assign):
        return False
    if not isinstance(statement.value, ir.Expr) or _expression(statement, *_PURE_EXPRESSIONS):
        return True
    call = _expression(statement, "call")
    of_numbers = call and all(isinstance(state.typemap[v.name], types.Number) for v in call.args)
    is_function = call and isinstance(state.typemap[call.func.name], types.Function)
    return (
        bool(is_function and of_numbers and not call.kws)
        or _callee(state, statement) is check_power
    )


def _rewritten(tree: Any, rewrite: Callable[[Any], Any]) -> Any:
    """Apply a function to each node of an array expression, from its leaves up."""
    if isinstance(tree, tuple):
        tree = tree[0], [_rewritten(each, rewrite) for each in tree[1]]
    return rewrite(tree)


def _tree_of(expression: Any, operands: list[Any]) -> Any:
    """Translate Numba's array expression for a `Formula`, or raise a KeyError."""
    if isinstance(expression, ir.Var):
        operands.append(expression)
        return len(operands) - 1
    if isinstance(expression, ir.Const):
        if type(expression.value) not in (int, float):
            raise KeyError(expression.value)
        return float(expression.value)
    operation, inner = expression
    if operation is operator.pow and isinstance(inner[1], ir.Const) and inner[1].value == 2:
        operation, inner = np.square, inner[:1]
    return INSTRUCTIONS[operation, len(inner)], *(_tree_of(each, operands) for each in inner)


def _formula_of(state: Any, expression: Any) -> tuple[Formula, list[Any]] | None:
    """Return the type and the operands of an array expression as a `Formula`, if it can be one."""
    operands: list[Any] = []
    try:
        tree = _tree_of(expression.expr, operands)
    except KeyError:
        return None
    kinds = tuple(state.typemap[each.name] for each in operands)
    return (Formula(tree, kinds), operands) if all(map(is_operand, kinds)) else None


def _variable(state: Any, beside: Any, kind: Any) -> Any:
    variable = beside.scope.redefine("$fused", beside.loc)
    state.typemap[variable.name] = kind
    return variable


def _calling(state: Any, function: Any, first: list[Any], made: Any, target: Any) -> Iterator[Any]:
    """Assign to `target` a call on some first arguments, and on an expression as a `Formula`."""
    found, where = _formula_of(state, made), target.loc
    assert found
    callee = _variable(state, target, state.typingctx.resolve_value_type(function))
    formula = _variable(state, target, found[0])
    call = ir.Expr.call(callee, [*first, formula], (), where)
    kinds = tuple(state.typemap[each.name] for each in call.args)
    state.calltypes[call] = state.typemap[callee.name].get_call_type(state.typingctx, kinds, {})
    yield ir.Assign(ir.Expr.build_tuple(found[1], where), formula, where)
    yield ir.Assign(ir.Global(function.__name__, function, where), callee, where)
    yield ir.Assign(call, target, where)


def _fused_with(state: Any, reader: Any, made: Any, name: str) -> list[Any] | None:
    """Return statements that do a reader's work without the array `name`, or None."""
    if expression := _expression(reader, "arrayexpr"):
        expression.expr = _rewritten(
            expression.expr, lambda node: made.expr if getattr(node, "name", "") == name else node
        )
        return [reader]
    if not (found := _formula_of(state, made)):
        return None
    sums = state.stand_ins[np.sum, 1], state.stand_ins["sum", 1]
    if _callee(state, reader) in sums:
        return list(_calling(state, sum_of_formula, [], made, reader.target))
    update = _expression(reader, "inplace_binop")
    if not (update and update.fn in _IN_PLACE and update.rhs.name == name):
        return None
    kind = state.typemap[update.lhs.name]
    # An array that is read-only cannot overlap the one that is written.
    apart = not any(getattr(each, "mutable", False) for each in found[0])
    if not (apart and isinstance(kind, types.Array) and is_operand(kind) and kind.mutable):
        return None
    return list(_calling(state, _IN_PLACE[update.fn], [update.lhs], made, reader.target))


def _fuse_first(state: Any, body: list[Any], mentions: Counter[str]) -> bool:
    """Fuse the first array in a block that only one later statement of it reads, if any."""
    for index, statement in enumerate(body):
        made = _expression(statement, "arrayexpr")
        if not (made and made.ty.dtype == types.float64):
            continue
        name, checks = statement.target.name, []
        read = {each.name for each in made.list_vars()}
        for place, reader in enumerate(body[index + 1 :], index + 1):
            if name not in (each.name for each in reader.list_vars()):
                if _changes_nothing(state, reader) and reader.target.name not in read:
                    continue
            elif _callee(state, reader) is check_in_place:  # a formula checks its own shapes
                checks.append(place)
                continue
            elif mentions[name] == 2 + len(checks) and (
                fused := _fused_with(state, reader, made, name)
            ):
                between = (body[k] for k in range(index + 1, place) if k not in checks)
                body[index : place + 1] = [*between, *fused]
                return True
            break
    return False


@register_pass(mutates_CFG=False, analysis_only=False)
class FuseStatements(FunctionPass):
    """Evaluate an array that is read once within the expression, sum or update that reads it."""

    _name = "scolab_fuse_statements"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        bodies = [block.body for block in state.func_ir.blocks.values()]
        for body in bodies:
            while True:
                statements = (statement for each in bodies for statement in each)
                mentions = Counter(v.name for each in statements for v in each.list_vars())
                if not _fuse_first(state, body, mentions):
                    break
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class EvaluateFormulas(FunctionPass):
    """Evaluate the remaining array expressions in explicit vectors, where they can be formulas.

    Numba's own loops take longer to compile, and LLVM cuts a short one into uneven pieces.
    """

    _name = "scolab_evaluate_formulas"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        def rewritten(statement: Any) -> Iterable[Any]:
            made = _expression(statement, "arrayexpr")
            if made and _formula_of(state, made):
                return _calling(state, evaluated, [], made, statement.target)
            return [statement]

        for block in state.func_ir.blocks.values():
            block.body = [new for old in block.body for new in rewritten(old)]
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class ReturnFormula(FunctionPass):
    """Return a `Formula` from a function whose only `return` is of an array expression."""

    _name = "scolab_return_formula"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        bodies = (block.body for block in state.func_ir.blocks.values())
        returning = [body for body in bodies if isinstance(body[-1], ir.Return)]
        try:
            [[*_, made, cast, returned]] = returning
            flow = made.value.op, cast.value.op, cast.value.value, returned.value
        except (AttributeError, ValueError):  # the function has some other form
            return False
        returned_at_once = flow == ("arrayexpr", "cast", made.target, cast.target)
        if not (returned_at_once and (found := _formula_of(state, made.value))):
            return False
        state.return_type, operands = found
        returned.value = _variable(state, made.target, state.return_type)
        packing = ir.Assign(ir.Expr.build_tuple(operands, made.loc), returned.value, made.loc)
        returning[0][-3:-1] = [packing]
        return True
