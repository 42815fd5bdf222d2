"""p2o-opt: runs passes on MLIR text."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp

from p2o import __version__
from p2o.dialects.context import make_context
from p2o.formats.mlir.reader import is_blank, read_text
from p2o.formats.mlir.writer import folder_of, to_text
from p2o.passes.catalog import all_passes
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import Diagnostic, P2OError, UsageError, collected_warnings, reporting_on, warn
from p2o.support.output_files import check_output, output_file
from p2o.tools._cli import pass_flags, plugin_options
from p2o.tools._cli.arguments import natural
from p2o.tools._cli.command import command
from p2o.tools._cli.expectations import mismatches, read_expectations
from p2o.tools._cli.pass_aliases import ALIASES
from p2o.tools._cli.pass_runner import Dumps, PassRunner, all_steps
from p2o.tools._cli.quoting import quoting
from p2o.tools._cli.text_input import parse_checked

_USAGE = "p2o-opt [FILE.mlir] [--pass[=key=value] ...] [options]"
_WATCHING = (
    "print_ir_before_all",
    "print_ir_after_all",
    "print_ir_after_change",
    "print_ir_after_failure",
    "time_passes",
    "pass_statistics",
)


def _parser(known: pass_flags.Passes) -> ArgumentParser:
    epilog = pass_flags.format_help(known).replace("%", "%%")
    parser = ArgumentParser(
        "p2o-opt", _USAGE, __doc__, epilog, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("input", nargs="?", default="-", help="default: standard input")
    add("-o", "--output", default="-", help="default: standard output")
    add("-p", "--passes", action="append", default=[], help="passes as xdsl-opt takes them: a,b{key=value}")
    add("--pass-pipeline", dest="passes", action="append", metavar="TEXT", help="as in mlir-opt: builtin.module(a,b)")
    add("--allow-unregistered-dialect", action="store_true", help="let ops of unknown dialects through")
    add("--split-input-file", action="store_true", help="treat each part between '// -----' lines on its own")
    add("--verify-diagnostics", action="store_true", help="check '// expected-error {{...}}', or else print errors")
    add("--print-debuginfo", "--mlir-print-debuginfo", action="store_true", help="print each op's location")
    add("--print-op-generic", "--mlir-print-op-generic", action="store_true", help="use no custom syntax")
    elide = "--mlir-elide-elementsattrs-if-larger"
    add(elide, dest="elide", type=natural, metavar="N", help="leave out tensors of more elements, and long strings")
    add("--version", action="version", version=f"p2o {__version__}")
    add = parser.add_argument_group("watching passes, on standard error").add_argument
    for when in ("before", "after"):
        flags = f"--print-ir-{when}", f"--mlir-print-ir-{when}"
        add(
            *flags, action="extend", default=[], type=lambda t: t.split(","), metavar="A,B", help=f"{when} these passes"
        )
        add(*(f"{flag}-all" for flag in flags), action="store_true", help=f"{when} each pass")
    add("--print-ir-after-change", "--mlir-print-ir-after-change", action="store_true", help="if a pass changed it")
    add("--print-ir-after-failure", "--mlir-print-ir-after-failure", action="store_true", help="if a pass failed")
    add("--time-passes", "--mlir-timing", action="store_true", help="how long each pass takes")
    add("--pass-statistics", "--mlir-pass-statistics", action="store_true", help="the ops that each adds and removes")
    plugin_options.add_options(parser)
    return parser


def _parse(argv: Sequence[str]) -> Namespace:
    """Plugins come first, because they add flags."""
    argv = pass_flags.with_two_dashes(argv)
    early = ArgumentParser("p2o-opt", _USAGE, add_help=False, allow_abbrev=False)
    plugin_options.add_options(early)
    args, _ = early.parse_known_args(argv)
    if args.explain_patterns and not args.plugin:
        raise UsageError("--explain-patterns does nothing without --plugin")
    plugin_options.load(args.plugin, args.explain_patterns)
    parser = _parser(known := {**ALIASES, **all_passes()})
    args, unknown = parser.parse_known_args(list(pass_flags.as_pipelines(argv, known)))
    if unknown and unknown[0].startswith("-"):
        flag, flags = unknown[0].partition("=")[0], [*(f"--{name}" for name in known), *parser._option_string_actions]
        raise UsageError(f"there is no pass or option {flag}; {pass_flags.suggestion(flag, flags)}")
    if unknown:
        raise UsageError(f"'{unknown[0]}' is a second input; a pass's options follow it after '=', as in --pass=a=1")
    args.passes = [step for pipeline in args.passes for step in pass_flags.read_passes(pipeline, known)]
    args.dumps = _dumps(args, known)
    return args


def _dumps(args: Namespace, known: pass_flags.Passes) -> Dumps:
    """Also checks the pipeline's options, and that there is something to watch."""
    names = {step.name for step in all_steps(args.passes)}
    for name in (*args.print_ir_before, *args.print_ir_after):
        if pass_flags.checked_name(name, known) not in names:
            raise UsageError(f"the pass {name} is to be watched, but it isn't run; add --{name}")
    for switch in _WATCHING:
        if getattr(args, switch) and not names:
            raise UsageError(f"--{switch.replace('_', '-')} does nothing without a pass")
    each = names - {PaddleToOnnxPipeline.name}
    after_each = args.print_ir_after_all or (args.print_ir_after_change and not args.print_ir_after)
    return Dumps(
        {*args.print_ir_before, *(each if args.print_ir_before_all else ())},
        {*args.print_ir_after, *(each if after_each else ())},
        args.print_ir_after_change,
        args.print_ir_after_failure,
    )


@command
def main(argv: Sequence[str]) -> None:
    args = _parse(argv)
    check_output(args.output, [args.input, *args.plugin])
    text, name = read_text(args.input)
    parts = list(_split(text)) if args.split_input_file else []
    show = partial(to_text, locations=args.print_debuginfo, generic=args.print_op_generic, most_elements=args.elide)
    runner = PassRunner(show, args.dumps, args.pass_statistics)
    printed: list[str] = []
    errors: list[Diagnostic] = []
    with quoting(text, name):
        for part in parts or [text]:
            module, failures, warnings = _process(part, name, args, runner)
            result = show(module, folder=folder_of(args.output)) if module else ""
            if args.verify_diagnostics and (expectations := read_expectations(part, name)):
                failures, warnings = mismatches(expectations, [*warnings, *failures]), []
            elif args.verify_diagnostics:
                result, failures = result + "".join(f"{failure}\n" for failure in failures), []
            printed.append(result)
            errors += failures
            for warning in warnings:
                warn(warning)
        if errors:
            raise P2OError(*errors)
    with output_file(args.output) as file:
        file.write("// -----\n".join(printed).encode())
    if args.time_passes:
        runner.report_times()


def _split(text: str) -> Iterator[str]:
    """Each part starts with empty lines, so that its own keep their numbers. A part may be only comments."""
    line = 0
    for part in re.split(r"(?m)^// -----.*$", text):
        if not is_blank(part):
            yield "\n" * line + part
        line += part.count("\n")


def _process(
    text: str, name: str, args: Namespace, runner: PassRunner
) -> tuple[ModuleOp | None, list[Diagnostic], list[Diagnostic]]:
    """The result, the errors and the warnings."""
    with collected_warnings() as warnings:
        try:
            with reporting_on(name):
                context = make_context(allow_unregistered=args.allow_unregistered_dialect)
                module = parse_checked(text, name, context)
                runner.run(args.passes, context, module)
        except UsageError:
            raise
        except P2OError as error:
            return None, error.diagnostics, warnings
    return module, [], warnings
