"""YAML as strings, lists and dictionaries. No tag is run, and characters such as ~ and 1 stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import yaml

from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import Part
from p2o.formats.limits import DEEPEST_NESTING
from p2o.support.diagnostics import Diagnostic, warn

MOST_BYTES = 1 << 24
_UNREAD_KEY = re.compile(r"[A-Za-z_]+(:[\xa0\u3000]|\uff1a)")
_NO_PLAIN_COLON = "a key needs a plain colon and a plain space after it"
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load_document(config: Part) -> dict[str, Any] | None:
    """None, with a warning, if the file can't be read."""
    try:
        if (kind := kind_of(config)) in (Kind.WEB_PAGE, Kind.LFS_POINTER, Kind.EMPTY):
            raise ValueError(kind.value)
        if config.size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
        document = _build(iter(_PARSER(config.read()).get_event, None))
        if not isinstance(document, dict):
            raise ValueError("it has no keys, such as Global")
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        place = (mark.line + 1, mark.column + 1) if mark else ()
        cause = problem.splitlines()[0]
        warn(Diagnostic(f"this can't be read ({cause}), so the model gets no metadata from it", config.name, *place))
        return None
    return document


def _build(events: Iterable[Any]) -> Any:
    """`yaml.load` takes twice as long, and overflows the C stack on deep nesting."""
    unfinished: list[tuple[str | None, list[Any]]] = []
    anchors: dict[str | None, Any] = {}
    items: list[Any] = []
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > 2 and not event.style and _UNREAD_KEY.match(event.value):
                raise yaml.MarkedYAMLError(problem=_NO_PLAIN_COLON, problem_mark=event.start_mark)  # type: ignore[arg-type]
            items.append(event.value)
            anchors[event.anchor] = event.value
        elif isinstance(event, yaml.AliasEvent):
            items.append(anchors.get(event.anchor))
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, items))
            items = []
            if len(unfinished) > DEEPEST_NESTING:
                raise ValueError("it is nested too deeply")
        elif isinstance(event, yaml.CollectionEndEvent):
            collection = _mapping(items) if isinstance(event, yaml.MappingEndEvent) else items
            anchor, items = unfinished.pop()
            items.append(collection)
            anchors[anchor] = collection
    return items[0] if items else None


def _mapping(items: list[Any]) -> dict[str, Any]:
    """YAML keeps a no-break space, which comes with text pasted from a web page, as part of the key."""
    return {key.strip(): value for key, value in zip(items[::2], items[1::2]) if isinstance(key, str)}


def at(node: Any, *keys: str) -> Any:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node
