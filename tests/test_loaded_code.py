"""A built-in's trials are known by its code as it was loaded, without comments and docstrings."""

import ast
import io
import tokenize

import pytest
from support import run_python

from scolab.loaded_code import ROOT, SOURCES, bare

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def code_by_pythons_parser(source):
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, DOCUMENTED))
    docstrings = [node.body[0] for node in nodes if ast.get_docstring(node) is not None]
    lines = source.decode().splitlines()
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = token.line[: token.start[1]]
    for node in docstrings:
        lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
    return [line.rstrip() for line in lines if line.strip()]


def test_exactly_the_comments_and_docstrings_are_left_out():
    for file, source in SOURCES.items():
        assert bare(source).decode().splitlines() == code_by_pythons_parser(source), file


def test_pytorch_s_layers_and_the_reader_of_datasets_count():
    named = {f"{file.parent.name}/{file.name}" for file in SOURCES}
    assert {"torch/_layers.py", "networks/resnet.py", "spreadsheets/sheet.py"} <= named
    assert ROOT / "constructions/lemma19.py" in SOURCES


@pytest.mark.slow
def test_a_built_in_that_is_edited_once_imported_passes_for_neither_form(copy):
    file = copy / "constructions/lemma20.py"
    original = file.read_text("utf-8")

    def version(edit_after_import=""):
        program = (
            "import scolab.constructions.lemma20\n"
            f"open({str(file)!r}, 'a').write({edit_after_import!r})\n"
            "from scolab.runners import catalogue; from scolab.runners.engine import cache_key\n"
            "print(cache_key.version_of(catalogue.find('lemma20').problem))"
        )
        ran = run_python("-c", program, root=copy)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    first = version()
    file.write_text(original.replace('"""', '"""Reworded. ', 1), "utf-8")
    assert version("# A remark.\n") == first
    assert len({first, version("A = 1\n"), version()}) == 3
