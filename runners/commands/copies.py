"""Find the source of an editable copy of a built-in construction, or say why there is none."""

import ast
import re
from pathlib import Path

from ... import constructions
from ...constructions.core.family import STANDARD
from ...errors import InputError, is_file_name, match_name, shell_word
from ..catalogue import ENTRIES, Entry, file_for, terms_of
from ..core.rule import GRADIENT_METHODS
from .copy_source import merged_source

_INSTANCES = Path(constructions.__file__).parent
COPIES = _INSTANCES / "copies"
_ADVICE = """\
# A copy of scolab's {}. w is a vector and z is one sample. p has eta, steps, n,
# tau = eta * steps, and the parameters. If you change the loss or the samples, change or delete
# what follows from them below. `scolab check` tests most of it, but not `empirical_minimiser`.
"""


def _claimed_for(algorithms: tuple[str, ...]) -> str:
    return f'algorithm="{",".join(algorithms)}"'


def _written_out(entry: Entry) -> str:
    name = entry.problem.name
    file = COPIES / f"{name}.txt"
    if not file.is_file():
        raise InputError(f"{name} has no editable copy: there is no file {file}.")
    built_in = (_INSTANCES / f"{name}.py").read_text("utf-8")
    modules = re.findall(r"^from \.maths\.(\w+) import", built_in, re.M)
    imported = ((_INSTANCES / "maths" / f"{each}.py").read_text("utf-8") for each in modules)
    header = ast.get_docstring(ast.parse(built_in))
    # A claim's algorithms run by default, and only they tell lemma13 from lemma12.
    code = merged_source(built_in, file.read_text("utf-8"), imported).replace(
        _claimed_for(GRADIENT_METHODS), _claimed_for(entry.algorithms)
    )
    return f'"""{header}\n"""\n\n{_ADVICE.format(entry.name)}\n{code}'


def _sum_refused(entries: list[Entry], path: Path) -> InputError:
    first, *others = (part.name for entry in entries for part in entry.problem.parts)
    run = shell_word("+".join([str(path), *others]))
    if len(entries) == 1 and entries[0].algorithms != GRADIENT_METHODS:
        run += f" --algorithm {','.join(entries[0].algorithms)}"
    return InputError(
        f"{'+'.join(entry.name for entry in entries)} is a direct sum, and a copy holds one part. "
        f"Copy the part to edit, as in `scolab new {shell_word(str(path))} --from {first}`, and "
        f"sum it with the rest: `scolab sweep --construction {run}`."
    )


def _entry(typed: str) -> Entry:
    entry = ENTRIES[match_name(typed, [*ENTRIES, *constructions.PLAIN_FILES], "construction")]
    if entry.problem.family is not STANDARD:
        convex = (name for name, each in constructions.BUILT_IN.items() if each.family is STANDARD)
        raise InputError(
            f"{entry.name} is a homogeneous model, which trains on the sphere, and a "
            f"scolab.Construction cannot state that. Copy a convex one: {', '.join(convex)}."
        )
    return entry


def copy_of(typed: str, path: Path) -> bytes:
    """Return the content of a copy of the named built-in. `path` is only for the messages."""
    terms = terms_of(typed)
    if any(map(is_file_name, terms)):
        raise InputError(
            f"--from takes the name of a built-in, such as lemma19, and not {typed.strip()}. A "
            "file of yours can be copied as it is."
        )
    plain = [file for file in map(file_for, terms) if is_file_name(file)]
    if plain and len(terms) == 1:
        return Path(plain[0]).read_bytes()
    if plain:
        raise InputError(f"{typed.strip()} is a direct sum. Give --from one of its parts.")
    entries = [_entry(term) for term in terms]
    if len(entries) > 1 or len(entries[0].problem.parts) > 1:
        raise _sum_refused(entries, path)
    return _written_out(entries[0]).encode()
