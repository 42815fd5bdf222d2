"""p2o-regress: checks the models of a manifest against Paddle, or lists the ops that they use."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

from tqdm import tqdm

from p2o.passes.plugin_loader import load_plugins
from p2o.regress import DiffOptions, diff, inventory, read_manifest, render_page
from p2o.support.output_files import output_file, refuse_to_overwrite
from p2o.support.version import describe_version
from p2o.tools._cli import conversion_flags
from p2o.tools._cli.arguments import natural, positive, tolerance
from p2o.tools._cli.command import command


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="p2o-regress", description=__doc__)
    parser.add_argument("--version", action="version", version=describe_version())
    parser.set_defaults(html_out=None)
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--manifest", required=True, metavar="FILE")
    shared.add_argument("--models", nargs="+", default=[], metavar="NAME", help="default: all")
    shared.add_argument("--json-out", metavar="FILE", help="also write the report here")
    shared.add_argument("--plugin", dest="plugins", action="append", default=[], metavar="FILE", help="as for p2o")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("inventory", parents=[shared], help="list each model's ops, and those that don't convert")
    comparing = commands.add_parser("diff", parents=[shared], help="convert each model, and compare it with Paddle")
    comparing.set_defaults(**DiffOptions(plugins=[])._asdict())
    add = comparing.add_argument
    add("--html-out", metavar="FILE", help="write the report as one self-contained page")
    add("--opsets", "--opset", nargs="+", type=int, metavar="N", help="default: each model's default_opsets")
    add("--rtol", type=tolerance, help="default: %(default)s; a model's diff_tolerance wins")
    add("--atol", type=tolerance, help="default: %(default)s; a model's diff_tolerance wins")
    add("--seed", type=natural, metavar="N", help="default: %(default)s")
    add("--keep-onnx", action="store_true", help="keep the converted files; the report has their paths")
    add("--paddle-device", choices=("cpu", "gpu"))
    add("--engine", metavar="NAME", help="what runs the converted models (default: the target's)")
    add("--onnx-provider", "--device", dest="device", metavar="NAME", help="a provider, or a device such as cuda:1")
    add("--jobs", "-j", type=positive, metavar="N", help="how many models to check at once")
    add("--timeout", type=positive, metavar="SECONDS", help="for each run of an engine (default: %(default)g)")
    conversion_flags.add_flags(comparing, without=["opset"])
    return parser


@command
def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    manifest = read_manifest(args.manifest, args.models)
    for output in filter(None, (args.json_out, args.html_out)):
        refuse_to_overwrite(output, [args.manifest, *args.plugins, *manifest.files()])
    load_plugins(args.plugins)
    if args.command == "inventory":
        with tqdm(total=len(manifest.entries), unit="model", disable=None, leave=False) as bar:
            report = inventory(manifest, lambda _: bar.update())
        failed = report["summary"]["unreadable_models"]
    else:
        args.conversion = conversion_flags.given_options(vars(args))
        options = DiffOptions(*(getattr(args, name) for name in DiffOptions._fields))
        total = sum(len(options.opsets_of(entry)) for entry in manifest.entries)
        with tqdm(total=total, unit="check", disable=None, leave=False) as bar:
            report = diff(manifest, options, lambda _: bar.update())
        failed = not report["passed"]
    text = (json.dumps(report, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")
    for output in dict.fromkeys(filter(None, ("-", args.json_out))):
        with output_file(output) as file:
            file.write(text)
    if args.html_out:
        with output_file(args.html_out) as file:
            file.write(render_page(report).encode())
    return 1 if failed else 0
