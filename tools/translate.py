"""p2o-translate: moves models into and out of MLIR text."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.formats.dot import to_dot
from p2o.formats.mlir.reader import parse_mlir, read_text
from p2o.formats.mlir.writer import write_mlir
from p2o.formats.model import ModelReader, find_model
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.legalize.driver import legalize_for_export
from p2o.support.output_files import output_file, refuse_to_overwrite
from p2o.tools._cli.command import command
from p2o.tools._cli.quoting import quoting


@command
def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="p2o-translate", description=__doc__)
    actions = parser.add_mutually_exclusive_group(required=True)
    for flag, action, help in (
        ("--import-pir", _import_pir, "read a Paddle model, and write the paddle dialect"),
        ("--import-onnx", _import_onnx, "read an ONNX file, and write the onnx dialect"),
        ("--export-onnx", _export_onnx, "read the onnx dialect, and write an ONNX file"),
        ("--export-dot", _export_dot, "read either dialect, and write a picture for Graphviz"),
    ):
        actions.add_argument(flag, dest="action", action="store_const", const=action, help=help)
    parser.add_argument("input", nargs="?", default="-", help="default: standard input")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    parser.add_argument("--entry-point", metavar="NAME", help="names the function, or on export picks one")
    parser.add_argument("--external-data", action="store_true", help="write the weights to OUTPUT.data")
    args = parser.parse_args(argv)
    refuse_to_overwrite(args.output, [args.input])
    args.action(args)


def _import_pir(args: argparse.Namespace) -> None:
    saved = find_model(args.input)
    refuse_to_overwrite(args.output, saved.sources)
    module = ModelReader(saved).module(args.entry_point or functions.DEFAULT_ENTRY_POINT, lasting=True)
    write_mlir(module, args.output)


def _import_onnx(args: argparse.Namespace) -> None:
    from p2o.formats.onnx.reader import import_onnx

    module, weight_files = import_onnx(args.input, args.entry_point or functions.DEFAULT_ENTRY_POINT)
    refuse_to_overwrite(args.output, weight_files)
    write_mlir(module, args.output)


def _export_onnx(args: argparse.Namespace) -> None:
    text, name = read_text(args.input)
    with quoting(text, name):
        module = parse_mlir(text, name)
        legalize_for_export(make_context(), module)
        write_onnx(module, args.output, entry_point=args.entry_point, external_data=args.external_data)


def _export_dot(args: argparse.Namespace) -> None:
    text, name = read_text(args.input)
    with quoting(text, name):
        picture = to_dot(parse_mlir(text, name), args.entry_point)
    with output_file(args.output) as file:
        file.write(picture.encode())
