"""The `tpu-compat` command: its arguments and exit statuses. Each subcommand is a module in commands/."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from tpu_compat_plugin.errors import InputError, UsageError
from tpu_compat_plugin.report.terminal import printable
from tpu_compat_plugin.targets import TARGET_NAMES

_PATH_HELP = "a logdir, event file, SavedModel, .pb, .pbtxt or .meta; a URL needs the `remote` extra"
_STATUSES = (
    "exit status: 0 if nothing fails; 1 for an error or an `undecided` finding that is neither ignored "
    "nor in the baseline; 2 if some input could not be read or held no graph"
)
_INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"tpu-compat {version('tpu-compat')}")
        parser.exit()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, shape = text.rpartition("=")
    sizes = shape.replace(",", " ").split()
    if not name or not all(size.isdecimal() for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form INPUT=2,128")
    return name, tuple(map(int, sizes))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tpu-compat",
        description="Find every reason why a TensorFlow graph will fail under XLA or on a TPU.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, formats: Sequence[str], epilog: str | None = None) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", epilog=epilog)
        add = subparser.add_argument
        # `verify` is for whichever compiler its Python has.
        if name != "verify":
            add("--target", choices=TARGET_NAMES, help="where the graph is to run (default: tpu)")
            add(
                "--tf-version",
                metavar="V",
                help="the TensorFlow version whose tables to use (default: newest)",
            )
            add(
                "--config",
                metavar="FILE",
                help="read [tool.tpu-compat] here, not in the nearest pyproject.toml",
            )
            add(
                "--color",
                choices=("auto", "always", "never"),
                default="auto",
                help="(default: on a terminal)",
            )
        if formats:
            add("--format", choices=formats, default="text", help="(default: text)")
        add("-o", "--output", metavar="FILE", help="write here, replacing the file whole or not at all")
        add("--debug", action="store_true", help="log the traceback of any fault in tpu-compat")
        return subparser

    check = command("check", "report what will fail, and how to fix it", ("text", "json", "sarif", "html"), _STATUSES)
    check.add_argument("paths", nargs="+", metavar="PATH", help=_PATH_HELP)
    check.add_argument("--baseline", metavar="FILE", help="an earlier `--format json` report; only new findings fail")

    verify = command("verify", "ask the real compiler, and set its answer beside ours", ("text", "json"))
    add = verify.add_argument
    add("path", metavar="PATH", help=_PATH_HELP)
    add("--python", metavar="EXE", help="a Python with tensorflow-tpu, or else with tensorflow")
    add("--size", type=_positive, default=8, metavar="N", help="the size of unknown dimensions (default: 8)")
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="INPUT=2,128",
        help="the shape of one input",
    )
    add("--timeout", type=_positive, default=600, metavar="SECONDS", help="for each graph (default: 600)")

    explain = command("explain", "explain a rule, an op, or the error of a failed run", ())
    explain.add_argument("subject", metavar="RULE_OR_OP", help="a rule or an op; with --error, the PATH of the graph")
    explain.add_argument("--error", metavar="FILE", help="the error text of a failed run, or - for standard input")

    diff = command("diff", "list fixed, new and remaining findings", ("text", "json"))
    diff.add_argument("old", metavar="OLD", help="a PATH as for `check`, or a `--format json` report")
    diff.add_argument("new", metavar="NEW", help="the same")
    return parser


def run(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status."""
    arguments = _parser().parse_args(argv)
    if arguments.debug:
        logging.basicConfig()
        logging.getLogger("tpu_compat").setLevel(logging.DEBUG)
    try:
        status: int = importlib.import_module(f"tpu_compat_plugin.commands.{arguments.command}").run(arguments)
    except (InputError, UsageError) as error:
        print(f"tpu-compat: {printable(str(error))}", file=sys.stderr)
        return 2
    except Exception as error:
        # Python's own status for this would be 1, which here means that there are findings.
        logging.getLogger("tpu_compat").debug("The command failed", exc_info=True)
        print(f"tpu-compat: internal fault (--debug says where): {printable(repr(error))}", file=sys.stderr)
        return 2
    return status


def main() -> NoReturn:
    # A graph is millions of objects that all stay alive: collecting among them, or freeing them
    # one by one at exit, would take as long as the check. commands/checking.py collects between graphs.
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = run()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
