"""The `scolab` command."""

import _thread
import argparse
import gc
import io
import os
import platform
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from difflib import get_close_matches
from typing import Any, NoReturn

from .. import __version__
from ..constructions.user_code import importing
from ..errors import InputError, match_name, shell_word
from .commands import (
    ceiling,
    check,
    discover,
    fit,
    info,
    listing,
    merge,
    new,
    plot,
    run,
    schedules,
    stability,
    sweep,
    trajectory,
    verify,
)
from .engine.drawing import painter_allowed

COMMANDS = {
    "sweep": sweep,
    "verify": verify,
    "trajectory": trajectory,
    "stability": stability,
    "schedules": schedules,
    "ceiling": ceiling,
    "run": run,
    "merge": merge,
    "plot": plot,
    "fit": fit,
    "discover": discover,
    "new": new,
    "check": check,
    "list": listing,
    "info": info,
}


class _StoreOnce(argparse.Action):
    """Reject a repeated flag, where argparse would silently keep only the last value."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        given = vars(args).setdefault("given", set())
        if self.dest in given:
            raise InputError(f"{flag} is given twice. Give it once; a list has commas, as in A,B.")
        given.add(self.dest)
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _top_parser() -> _Parser:
    parser = _Parser(
        prog="scolab", description="A laboratory for generalization bounds of GD and SGD."
    )
    parser.add_argument("--version", action="version", version=f"scolab {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.SUMMARY)
    return parser


def _normalised(arguments: Sequence[str]) -> list[str]:
    """Normalise the flags' case and hyphens, and attach negative values to their flags.

    argparse would otherwise take a value such as -1e-3 for another flag.
    """
    result: list[str] = []
    for argument in arguments:
        if (
            result
            and re.fullmatch(r"--[\w-]+|-T", result[-1])
            and re.match(r"-([\d.]|inf)", argument)
        ):
            result[-1] += f"={argument}"
        elif argument.startswith("--"):
            flag, equals, value = argument.partition("=")
            result.append(flag.lower().replace("_", "-") + equals + value)
        else:
            result.append(argument)
    return result


def _require_unquoted(arguments: Sequence[str]) -> None:
    for argument in arguments:
        if re.match(r"(--[\w-]+=)?'", argument) and not os.path.exists(argument):
            raise InputError(
                f"{argument} begins with a single quote, which cmd.exe passes on. Use double "
                'quotes, as in --horizon "4*n".'
            )


def _unknown(argument: str, parser: _Parser) -> InputError:
    if not argument.startswith("-"):
        return InputError(
            f"unexpected {argument!r}. A value follows its flag, and a list has no spaces, as in "
            f"--n 16,32,64. See `{parser.prog} --help`."
        )
    flag = argument.partition("=")[0]
    flags = {
        each.strip("-").lower(): each for each in re.findall(r"\[(-[\w-]+)", parser.format_usage())
    }
    near = get_close_matches(flag.strip("-").lower(), flags | {"t": "-T"}, n=1)
    hint = f" Did you mean {flags.get(near[0], '-T')}?" if near else ""
    if flag in ("--nesterov", "--heavy-ball"):
        hint = f" Write --momentum 0.9 --momentum-kind {flag[2:]}."
    return InputError(f"unknown flag {flag}.{hint} See `{parser.prog} --help`.")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    if not arguments or arguments[0].startswith("-"):
        _top_parser().parse_known_args(arguments[:1] or ["--help"])
        raise InputError(f"begin with a command: {', '.join(COMMANDS)}. See `scolab --help`.")
    name = match_name(arguments[0], COMMANDS, "command")
    parser = _Parser(
        prog=f"scolab {name}",
        description=COMMANDS[name].SUMMARY,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.register("action", None, _StoreOnce)
    COMMANDS[name].add_arguments(parser)
    command_line = " ".join(map(shell_word, ["scolab", *arguments]))
    parser.set_defaults(run=COMMANDS[name].run, command_line=command_line)
    if platform.system() == "Windows":
        _require_unquoted(arguments)
    args, extra = parser.parse_known_intermixed_args(_normalised(arguments[1:]))
    if extra:
        raise _unknown(extra[0], parser)
    return args


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Raise again a Ctrl-C that Python dropped in a callback, such as the garbage collector's."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


@contextmanager
def _as_the_whole_process() -> Iterator[None]:
    """Set the process-wide options that only the command line may change."""
    sys.unraisablehook = _interrupt_again
    # Importing and compiling make many lasting objects, which full collections would keep visiting.
    # Young cycles are collected as usual, since those of a user's sampler may hold large arrays.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    # A kernel runs for milliseconds, and would then wait five more for a thread that is compiling.
    sys.setswitchinterval(5e-4)
    with painter_allowed():
        yield
    # Python's exit collects every module. Only a user's code may need that, to flush an open file.
    if not importing.folders:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    # The output has Greek letters, which a redirected stream's own encoding may lack.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    status = 0
    try:
        with _as_the_whole_process() if arguments is None else nullcontext():
            args = parse(sys.argv[1:] if arguments is None else arguments)
            status = args.run(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"scolab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("scolab: interrupted.", file=sys.stderr)
        if arguments is None:  # Python's own exit would wait for a thread that is compiling
            sys.stdout.flush()
            os._exit(130)
        return 130
    except BrokenPipeError:  # as under `| head`; the files are written by then
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status
