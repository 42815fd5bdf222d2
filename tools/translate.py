"""p2o-translate: moves models into and out of MLIR text."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.dialects.modules import join
from p2o.formats.mlir.reader import read_text
from p2o.formats.mlir.unpacked_weights import keep_weights
from p2o.formats.mlir.writer import write_mlir
from p2o.support.diagnostics import P2OError, StrPath, UsageError
from p2o.support.output_files import check_output, is_stream, output_file
from p2o.tools._cli.arguments import natural
from p2o.tools._cli.command import command
from p2o.tools._cli.quoting import quoting
from p2o.tools._cli.text_input import parse_checked

_PIR, _ONNX, _EXPORT, _DOT = "--import-pir", "--import-onnx", "--export-onnx", "--export-dot"
_ACTIONS = {
    _PIR: "read Paddle models, and write the paddle dialect",
    _ONNX: "read ONNX files, and write the onnx dialect",
    _EXPORT: "read the onnx dialect, and write an ONNX file",
    _DOT: "read either dialect, and write a picture for Graphviz",
}
_ELIDE = "--mlir-elide-elementsattrs-if-larger"

Input = tuple[str, str]
"""An action's flag, and the file that it reads."""


def _parser() -> ArgumentParser:
    parser = ArgumentParser("p2o-translate", "%(prog)s ACTION [FILE ...] [options]", __doc__, allow_abbrev=False)
    for flag, help in _ACTIONS.items():
        parser.add_argument(flag, action="store_true", help=help)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="FILE", help="default: standard input; several models go into one module")
    add("-o", "--output", help="default: standard output")
    add("--entry-point", action="append", default=[], metavar="NAME", help="names each model, or on export picks one")
    add("--output-dir", metavar="DIR", help="export every entry point, or those that are named, to DIR/NAME.onnx")
    add("--external-data", action="store_true", help="on export, write the weights to OUTPUT.data")
    add(_ELIDE, dest="elide", type=natural, metavar="N", help="on import, leave out larger tensors and long strings")
    return parser


@command
def main(argv: Sequence[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    inputs = _inputs(argv, args.inputs)
    action, path = inputs[0]
    _check_options(args, action, len(inputs))
    output = "-" if args.output is None else args.output
    if args.output_dir is None:
        check_output(output, [path for _, path in inputs])
    if action in (_PIR, _ONNX):
        _import(inputs, args.entry_point or [functions.DEFAULT_ENTRY_POINT], output, args.elide)
        return
    text, name = read_text(path)
    with quoting(text, name):
        module = parse_checked(text, name)
        if action == _DOT:
            _export_dot(module, output, *args.entry_point)
        elif args.output_dir is None:
            _export_onnx([(module, next(iter(args.entry_point), None), output)], args.external_data)
        else:
            _export_onnx(_each_entry_point(module, args.entry_point, args.output_dir, path), args.external_data)


def _inputs(argv: Sequence[str], files: Sequence[str]) -> list[Input]:
    """Each file belongs to the action before it, or else to the first."""
    actions = [word for word in argv if word in _ACTIONS]
    if not actions:
        raise UsageError(f"say what to do, with one of: {', '.join(_ACTIONS)}")
    if len(set(actions)) > 1 and set(actions) != {_PIR, _ONNX}:
        raise UsageError(f"{' and '.join(dict.fromkeys(actions))} can't be done in one run")
    inputs, action, waiting = list[Input](), actions[0], list(files)
    for previous, word in zip(["", *argv], argv):
        is_value = previous in ("-o", "--output", "--entry-point", "--output-dir", _ELIDE)
        if word in _ACTIONS:
            action = word
        elif waiting and word == waiting[0] and not is_value:
            inputs.append((action, waiting.pop(0)))
    return inputs or [(action, "-")]


def _check_options(args: Namespace, action: str, input_count: int) -> None:
    is_import, names = action in (_PIR, _ONNX), args.entry_point
    for flag, is_given, is_useful in (
        ("--external-data", args.external_data, action == _EXPORT),
        ("--output-dir", args.output_dir is not None, action == _EXPORT),
        (_ELIDE, args.elide is not None, is_import),
    ):
        if is_given and not is_useful:
            raise UsageError(f"{flag} does nothing with {action}; leave it out")
    if args.output_dir is not None and args.output is not None:
        raise UsageError("give -o for one file, or --output-dir for a file for each entry point, but not both")
    if len(set(names)) < len(names) or "" in names:
        raise UsageError("each --entry-point needs a name of its own")
    if is_import and len(names) != input_count and (names or input_count > 1):
        raise UsageError(
            f"there are {input_count} models and {len(names)} names; give one --entry-point for each model"
        )
    if not is_import and input_count > 1:
        raise UsageError(f"{action} reads one file; concatenate several with cat")
    if not is_import and len(names) > 1 and args.output_dir is None:
        raise UsageError("a file holds one entry point; write several with --export-onnx --output-dir DIR")


def _import(inputs: Sequence[Input], names: Sequence[str], output: str, most_elements: int | None) -> None:
    modules, unpacked, sources = list[ModuleOp](), list[ModuleOp](), list[StrPath]()
    for (action, path), name in zip(inputs, names):
        if action == _ONNX:
            from p2o.formats.onnx.reader import import_onnx

            module, weight_files = import_onnx(path, name)
            sources += weight_files
        else:
            from p2o.formats.model import ModelReader, find_model

            module = ModelReader(saved := find_model(path)).module(name)
            sources += saved.sources
            if (saved.params or saved.program).is_temporary:
                unpacked.append(module)
        modules.append(module)
    check_output(output, sources)
    if unpacked:
        weight_file = None if is_stream(output) else Path(f"{output}.weights")
        check_output(weight_file or output, sources)
        keep_weights(unpacked, weight_file)
    write_mlir(join(modules), output, most_elements)


def _each_entry_point(
    module: ModuleOp, names: Sequence[str], folder: str, source: str
) -> list[tuple[ModuleOp, str | None, str]]:
    names = names or functions.entry_points(module) or [functions.entry_function(module).sym_name.data]
    for name in names:
        if not name or not name.isprintable() or any(character in name for character in "/\\:"):
            raise P2OError(f"the entry point '{name}' can't name a file; export it with --entry-point and -o")
        check_output(os.path.join(folder, f"{name}.onnx"), [source])
    if len({name.casefold() for name in names}) < len(names):
        raise P2OError("two entry points differ only in letter case; export each with --entry-point and -o")
    return [(module.clone(), name, os.path.join(folder, f"{name}.onnx")) for name in names]


def _export_onnx(jobs: Sequence[tuple[ModuleOp, str | None, str]], external_data: bool) -> None:
    """Each job is a module, its entry point and its output. None is written unless all can be encoded."""
    from p2o.formats.onnx.writer.encoding import EncodedModel
    from p2o.formats.onnx.writer.model import write_onnx
    from p2o.tools._cli.exporting import prepare_for_export

    for module, entry_point, _ in jobs:
        prepare_for_export(module, entry_point)
        if len(jobs) > 1:
            EncodedModel(module)
    for module, _, output in jobs:
        write_onnx(module, output, external_data=external_data)


def _export_dot(module: ModuleOp, output: str, entry_point: str | None = None) -> None:
    from p2o.formats.dot import to_dot

    picture = to_dot(module, entry_point)
    with output_file(output) as file:
        file.write(picture.encode())
