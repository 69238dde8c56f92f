"""The compiler passes for users' code, which rest on Numba's private interface.

A `Callee` is left unoptimised until a kernel inlines it. `users_code` is a callee with `checks` and
stand-ins. `WithArena` compiles the kernel around them. Only `pipelines` imports this module.
"""

import operator
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import binding
from numba.core import ir, ir_utils
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from .arena import has_room, with_arena, with_attributes
from .checks import (
    CHECKS,
    IN_PLACE,
    ON_CONDITIONS,
    ON_NUMBERS,
    MoreNumpy,
    StandIns,
    apart_from,
    check_index,
)
from .fusing_passes import EvaluateFormulas, FuseStatements, ReturnFormula
from .widening_passes import Widening, calling, definition_of, global_in, is_reciprocal_power

# Counts, destructor, destructor's argument, data and size: the header that `arena` imitates.
_HEADER = ["i64", "i8*", "i8*", "i8*", "i64"]
_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
_LOGICAL = (operator.and_, operator.or_, operator.xor, operator.invert)
# These make a new array, which `a += 2 * b` need not test for an overlap.
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg)


def _operation(function: Any, value: Any) -> tuple[object, list[Any]]:
    """Return the function, operator or method's name that an expression calls, and the operands."""
    if value.op in ("binop", "inplace_binop"):
        return value.fn, [value.lhs, value.rhs]
    if value.op != "call" or value.kws or value.vararg:
        return None, []
    if callable(called := global_in(function, value.func)):
        return called, list(value.args)
    method = definition_of(function, value.func)
    if isinstance(method, ir.Expr) and method.op == "getattr":
        return method.attr, [method.value, *value.args]
    return None, []


def _with_own_receiver(replaced: Collection[object], statement: Any) -> Iterator[Any]:
    """Keep the array whose method is taken, since its variable may change before the call."""
    value = getattr(statement, "value", None)
    if isinstance(value, ir.Expr) and value.op == "getattr" and value.attr in replaced:
        receiver = statement.target.scope.redefine("$receiver", value.loc)
        yield ir.Assign(value.value, receiver, value.loc)
        value.value = receiver
    yield statement


def _is_made_by(function: Any, variable: Any, operations: Collection[object]) -> bool:
    """Tell whether a variable always holds the result of one of these operators."""
    found = definition_of(function, variable)
    return isinstance(found, ir.Expr) and found.op in ("binop", "unary") and found.fn in operations


def _is_condition(function: Any, variable: Any) -> bool:
    """Tell whether a variable always holds a comparison, or a combination of comparisons."""
    found = definition_of(function, variable)
    if _is_made_by(function, variable, (*ON_CONDITIONS, *_LOGICAL)):
        return all(_is_condition(function, operand) for operand in found.list_vars())
    return _is_made_by(function, variable, _COMPARISONS)


def _indexing(statement: Any) -> list[Any]:
    """Return the container and the index, if a statement reads or writes an item."""
    if isinstance(statement, ir.SetItem):
        return [statement.target, statement.index]
    if isinstance(statement, ir.StaticSetItem):
        return [statement.target, statement.index_var]
    if isinstance(statement, ir.Assign) and isinstance(value := statement.value, ir.Expr):
        if value.op == "getitem":
            return [value.value, value.index]
        if value.op == "static_getitem" and value.index_var is not None:
            return [value.value, value.index_var]
    return []


def _with_checked_index(function: Any, statement: Any) -> Iterator[Any]:
    if operands := _indexing(statement):
        container, index = (definition_of(function, v) for v in operands)
        # Each check costs a little to compile, and `z[0]` has neither a mask nor `.flat`.
        if not isinstance(index, ir.Const) or not isinstance(container, ir.Arg):
            result = operands[0].scope.redefine("$none", statement.loc)
            yield from calling(check_index, operands, result)
    yield statement


def _with_stand_ins(stand_ins: StandIns, function: Any, statement: Any) -> Iterator[Any]:
    if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
        (called, operands), target = _operation(function, statement.value), statement.target
        combines = statement.value.op == "binop" and called in ON_CONDITIONS
        if combines and all(_is_condition(function, operand) for operand in operands):
            yield from calling(ON_CONDITIONS[called], operands, target)
            return
        # A variable of the user's may be assigned again, so only a temporary is known to be new.
        if called in IN_PLACE and not (
            operands[1].is_temp and _is_made_by(function, operands[1], _ARITHMETIC)
        ):
            statement.value.rhs = target.scope.redefine("$apart", target.loc)
            yield from calling(apart_from, operands, statement.value.rhs)
        if isinstance(called, np.ufunc) and len(operands) == called.nin + 1:  # the last is `out`
            inputs = statement.value.args = list(operands)
            for index, operand in enumerate(operands[:-1]):
                inputs[index] = target.scope.redefine("$apart", target.loc)
                yield from calling(apart_from, [operands[-1], operand], inputs[index])
        for operation, check in CHECKS:
            if called is operation and not is_reciprocal_power(function, statement.value):
                yield from calling(check, operands, target.scope.redefine("$none", target.loc))
        for (original, count), stand_in in stand_ins.items():
            same = called == original if isinstance(called, str) else called is original
            if same and count == len(operands):
                yield from calling(stand_in, operands, target)
                return
    yield statement


@register_pass(mutates_CFG=False, analysis_only=False)
class _RewriteCalls(FunctionPass):
    _name = "scolab_rewrite_calls"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        function, stand_ins = state.func_ir, state.stand_ins
        functions, methods = state.more_numpy
        for rewrite in (
            partial(_with_own_receiver, {*(name for name, _ in stand_ins), *methods}),
            partial(_with_stand_ins, stand_ins, function),
            Widening(function, functions, methods),
            partial(_with_checked_index, function),
        ):
            for block in function.blocks.values():
                block.body = [new for old in block.body for new in rewrite(old)]
            function._definitions = ir_utils.build_definitions(function.blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReplaceOperators(FunctionPass):
    """Replace the operators on numbers that `checks.ON_NUMBERS` lists.

    It runs once the types are known, as a call for every operator would stop arrays from fusing.
    """

    _name = "scolab_replace_operators"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for expression, signature in state.calltypes.items():
            if not (isinstance(expression, ir.Expr) and expression.op.endswith("binop")):
                continue
            operation = expression.fn if expression.op == "binop" else expression.immutable_fn
            # A constant power, such as a square, is best left to Numba.
            constant = operation is operator.pow and expression.static_rhs is not ir.UNDEFINED
            if signature and not constant and (own := ON_NUMBERS.get((operation, *signature.args))):
                expression.fn = own
                if expression.op == "inplace_binop":
                    expression.immutable_fn = own
        return True


def _optimise(module: Any, machine: Any, level: int) -> Any:
    options = binding.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization, options.slp_vectorization = level == 3, level >= 2
    options.loop_unrolling = options.loop_interleaving = level == 3
    builder = binding.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module


def _header_is_as_expected() -> bool:
    from numba.core.runtime.nrtdynmod import _meminfo_struct_type

    return [str(field).replace("ptr", "i8*") for field in _meminfo_struct_type.elements] == _HEADER


def _given_an_arena(module: Any, machine: Any) -> Any:
    """Return an optimised copy of a kernel's module, with an arena, or None."""
    if not has_room() or not _header_is_as_expected():
        return None
    name = next(each.name for each in module.functions if not each.is_declaration)
    inlined = binding.parse_assembly(with_attributes(str(module), name))
    _optimise(inlined, machine, 1)
    if (assembly := with_arena(str(inlined), name)) is None:
        return None
    edited = binding.parse_assembly(assembly)
    edited.name = module.name
    edited.verify()
    return _optimise(edited, machine, 3)


class _Pipeline(CompilerBase):
    def optimise_by(self, optimised: Callable[[Any, Any], Any]) -> None:
        """Let a function of the module and the machine replace LLVM's usual last passes.

        Those still run if it returns None, or if it fails on a Numba that has changed.
        """
        codegen = self.state.targetctx.codegen()
        library = self.state.library = codegen.create_library(self.state.func_id.func_qualname)
        library.enable_object_caching()
        usual = getattr(library, "_optimize_final_module", None)

        def instead() -> None:
            try:
                module = optimised(library._final_module, codegen._tm)
            except (AttributeError, ImportError, RuntimeError, TypeError):
                module = None
            if module is not None:
                library._final_module = module
            elif usual:
                usual()

        library._optimize_final_module = instead


class Callee(_Pipeline):
    def define_pipelines(self) -> list[Any]:
        # Loops are left for the kernel to vectorise, since only there are their lengths known.
        self.optimise_by(lambda module, machine: module)
        return [DefaultPassBuilder.define_nopython_pipeline(self.state)]


def users_code(
    stand_ins: StandIns, more_numpy: MoreNumpy, may_return_formula: bool = False
) -> type[Callee]:
    """Make the pipeline that compiles these stand-ins in place of their originals."""

    class UsersCode(Callee):
        def define_pipelines(self) -> list[Any]:
            self.state.stand_ins, self.state.more_numpy = stand_ins, more_numpy
            [passes] = super().define_pipelines()
            passes.add_pass_after(_RewriteCalls, InlineClosureLikes)
            passes.add_pass_after(_ReplaceOperators, NopythonRewrites)
            # Each of these is put straight after Numba's own fusing, so they run in reverse.
            passes.add_pass_after(EvaluateFormulas, NopythonRewrites)
            if may_return_formula:
                passes.add_pass_after(ReturnFormula, NopythonRewrites)
            passes.add_pass_after(FuseStatements, NopythonRewrites)
            passes.finalize()
            return [passes]

    return UsersCode


class ShortLoops(_Pipeline):
    """A kernel whose loops are left as written. LLVM would turn them into slow gathers."""

    def define_pipelines(self) -> list[Any]:
        self.optimise_by(lambda module, machine: _optimise(module, machine, 2))
        return [DefaultPassBuilder.define_nopython_pipeline(self.state)]


class WithArena(_Pipeline):
    def define_pipelines(self) -> list[Any]:
        self.optimise_by(_given_an_arena)
        return [DefaultPassBuilder.define_nopython_pipeline(self.state)]
