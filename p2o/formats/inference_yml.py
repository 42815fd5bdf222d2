"""Takes metadata from the inference.yml that PaddleX and PaddleOCR put beside a model."""

from __future__ import annotations

from typing import Any

import yaml

from p2o.formats.files.parts import Part
from p2o.formats.limits import DEEPEST_NESTING
from p2o.support.diagnostics import Diagnostic, warn

# A base loader makes only strings, lists and dictionaries: it runs no tag, and leaves characters such as ~ and 1 text.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MOST_BYTES = 1 << 24


def read_metadata(config: Part) -> dict[str, str]:
    try:
        document = _load(config)
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        place = (mark.line + 1, mark.column + 1) if mark else ()
        cause = problem.splitlines()[0]
        warn(Diagnostic(f"this can't be read ({cause}), so the model gets no metadata from it", config.name, *place))
        return {}
    metadata = {}
    if isinstance(name := _at(document, "Global", "model_name"), str) and name:
        metadata["model_name"] = name
    characters = _at(document, "PostProcess", "character_dict")
    if isinstance(characters, list) and all(isinstance(character, str) for character in characters):
        if sum(map(len, characters)) > _MOST_BYTES or any("\n" in character for character in characters):
            warn(Diagnostic("character_dict can't be written one to a line, so it is left out", config.name))
        else:
            metadata["character"] = "\n".join(characters)
    return metadata


def _load(config: Part) -> Any:
    if config.size > _MOST_BYTES:
        raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MiB")
    data, depth = config.read(), 0
    for event in yaml.parse(data, _LOADER):  # The C loader would overflow the stack.
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_NESTING:
            raise ValueError("it is nested too deeply")
    return yaml.load(data, _LOADER)


def _at(node: Any, *keys: str) -> Any:
    for key in keys:
        # YAML keeps a no-break space, which comes with text pasted from a web page, as part of the key.
        node = {name.strip(): value for name, value in node.items()}.get(key) if isinstance(node, dict) else None
    return node
