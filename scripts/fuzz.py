"""Mutates models and their MLIR text, and converts each mutant. Anything but a result or a diagnostic is a fault.

python scripts/fuzz.py examples/tiny_cnn [MORE MODEL FOLDERS OR RECORDINGS] --count 5000 --seed 1 --keep build/fuzz
"""

from __future__ import annotations

import argparse
import faulthandler
import io
import json
import random
import re
import shutil
import sys
import tarfile
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, MutableSequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import p2o
from p2o.dialects.context import make_context
from p2o.formats.mlir.reader import read_mlir
from p2o.formats.mlir.writer import to_text
from p2o.formats.model import import_model
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import collected_warnings

HANG_SECONDS = 60
NUMBERS = [0, 1, -1, 2, 3, -2, 7, 64, 1 << 20, 1 << 31, 1 << 40, (1 << 63) - 1, -(1 << 63), 1 << 70]
VALUES = [*NUMBERS, 0.5, 1e300, float("nan"), True, None, "", "\ud800", "../x", [], {}, [[]], {"#": "NULL"}]
TOKEN = re.compile(r'"[^"\n]*"|-?\d+|[\w.]+|\s+|.')


def slots(node: Any) -> Iterator[tuple[Any, Any]]:
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def mutate_json(data: bytes, rng: random.Random) -> bytes:
    document = json.loads(data)
    places = list(slots(document))
    numbers = [(node, key) for node, key in places if type(node[key]) in (int, float)]
    node, key = rng.choice(places)
    match rng.randrange(6):
        case 0:
            del node[key]
        case 1:
            node[key] = rng.choice(VALUES)
        case 2 | 3:  # What has the same key elsewhere is the likeliest to get past the reader.
            node[key] = json.loads(json.dumps(rng.choice([other[k] for other, k in places if k == key])))
        case _:
            node, key = rng.choice(numbers)
            node[key] = rng.choice(NUMBERS)
    return json.dumps(document).encode()


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    start = rng.randrange(min(len(data), rng.choice([40, 600, len(data)])))
    end = start + rng.choice([0, 1, 1, 4, 8, len(data)])
    return data[:start] + rng.choice([b"", b"\xff" * 8, rng.randbytes(min(end - start, 8))]) + data[end:]


def mutate_legacy(data: bytes, rng: random.Random) -> bytes:
    """Changes one field and keeps the protobuf valid, so that the mutant gets past the decoder."""
    from paddle.base.proto import framework_pb2

    program = framework_pb2.ProgramDesc.FromString(data)
    places = list(fields(program))
    message, field = rng.choice(places)
    old = getattr(message, field.name)
    donor = getattr(rng.choice([other for other, same in places if same is field]), field.name)
    is_list = isinstance(old, MutableSequence)
    if field.message_type and is_list:
        del old[rng.randrange(len(old))]
        old.extend(rng.choices(list(donor), k=rng.randrange(3)) if donor else [])
    elif field.message_type or rng.random() < 0.15:
        message.ClearField(field.name)
    else:
        new = rng.choice([*[rng.choice(donor) if is_list else donor] * len(NUMBERS), *NUMBERS])
        with suppress(TypeError, ValueError):  # The field can't hold it.
            if is_list:
                old[rng.randrange(len(old))] = new
            else:
                setattr(message, field.name, new)
    mutant: bytes = program.SerializePartialToString()
    return mutant


def fields(message: Any) -> Iterator[tuple[Any, Any]]:
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for inner in value if isinstance(value, MutableSequence) else [value]:
                yield from fields(inner)


def mutate_text(data: bytes, rng: random.Random) -> bytes:
    pieces = data.decode().splitlines(True) if rng.random() < 0.2 else TOKEN.findall(data.decode())
    index = rng.choice([index for index, piece in enumerate(pieces) if not piece.isspace()])
    old = pieces[index]
    alike = [str(number) for number in NUMBERS] if old[-1].isdigit() else [p for p in pieces if p[0] == old[0]]
    pieces[index] = rng.choice(["", rng.choice(pieces), *rng.choices(alike, k=4)])
    return "".join(pieces).encode()


def convert_model(file: Path) -> None:
    p2o.convert(file if file.suffix == ".tar" else file.parent, io.BytesIO())


def convert_text(file: Path) -> None:
    module = read_mlir(file)
    PaddleToOnnxPipeline().apply(make_context(), module)
    write_onnx(module, io.BytesIO())


Target = tuple[Path, Callable[[bytes, random.Random], bytes], Callable[[Path], None]]


def prepare(model: Path, folder: Path) -> list[Target]:
    """Copies a model, and writes it in the other forms."""
    folder.mkdir()
    with tarfile.open(folder / "model.tar", "w") as archive:
        for file in sorted(model.glob("inference.*")):
            archive.add(shutil.copyfile(file, folder / file.name), f"model/{file.name}")
    module = import_model(folder)
    (folder / "paddle.mlir").write_text(to_text(module, folder=folder), "utf-8")
    PaddleToOnnxPipeline().apply(make_context(), module)
    (folder / "onnx.mlir").write_text(to_text(module, folder=folder), "utf-8")
    targets: list[Target] = [
        *[(folder / "inference.json", mutate_json, convert_model)] * 4,
        *[(folder / f"inference.{kind}", mutate_bytes, convert_model) for kind in ("json", "pdiparams", "yml")],
        (folder / "model.tar", mutate_bytes, convert_model),
        *[(folder / f"{dialect}.mlir", mutate_text, convert_text) for dialect in ("paddle", "onnx")] * 2,
    ]
    return [target for target in targets if target[0].exists()]


def prepare_recordings(archive: Path, folder: Path) -> list[Target]:
    """Unpacks the legacy models of an archive that scripts/legacy/record.py wrote."""
    targets: list[Target] = []
    with np.load(archive) as entries:
        for name in sorted({key.partition("/")[0] for key in entries}):
            (folder / name).mkdir(parents=True)
            (program := folder / name / "model.pdmodel").write_bytes(entries[f"{name}/program"].tobytes())
            program.with_suffix(".pdiparams").write_bytes(entries[f"{name}/weights"].tobytes())
            targets += [(program, mutate, convert_model) for mutate in (mutate_legacy, mutate_legacy, mutate_bytes)]
    return targets


def fuzz(
    models: list[Path], count: int, seed: int, keep: Path | None = None, starting: Callable[[], None] = lambda: None
) -> Counter[str]:
    """Counts the outcomes: `converted`, `refused`, and each fault by its exception and place."""
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, collected_warnings():
        groups = [
            (prepare if model.is_dir() else prepare_recordings)(model, Path(scratch, str(number)))
            for number, model in enumerate(models)
        ]
        for trial in range(count):
            rng = random.Random(f"{seed}/{trial}")
            file, mutate, convert = rng.choice(rng.choice(groups))
            original = file.read_bytes()
            file.write_bytes(mutate(original, rng))
            starting()
            try:
                convert(file)
                outcomes["converted"] += 1
            except p2o.P2OError:
                outcomes["refused"] += 1
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                fault = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
                if fault not in outcomes:
                    print(f"trial {trial}, {file.name}: {fault}: {error!s:.200}", flush=True)
                    if keep:
                        shutil.copytree(file.parent, keep / f"{seed}-{trial}", dirs_exist_ok=True)
                outcomes[fault] += 1
            file.write_bytes(original)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "models", nargs="+", type=Path, help="folders with a small inference.json, or legacy recordings"
    )
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="where to copy the first mutant of each fault")
    args = parser.parse_args()
    watch_for_hang = partial(faulthandler.dump_traceback_later, HANG_SECONDS, exit=True)
    outcomes = fuzz(args.models, args.count, args.seed, args.keep, watch_for_hang)
    for outcome, count in outcomes.most_common():
        print(f"{count:7} {outcome}")
    return int(bool(outcomes.keys() - {"converted", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
