"""A diff report as one self-contained HTML page. It is built as a tree, so text from a model can't become markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from p2o.regress.checks import Report
from p2o.runtime.tensors import format_type
from p2o.support.diagnostics import printable

_VERDICTS = {"match": "matches", "tie": "matches but for ties", "differs": "differs", "error": "error"}


def _tag(name: str, /, *children: Element | str, **attributes: str) -> Element:
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        else:
            element.text = (element.text or "") + printable(child)
    return element


def _table(headings: Sequence[str], rows: Iterable[Sequence[Element | str]]) -> Element:
    head = _tag("thead", _tag("tr", *(_tag("th", heading, scope="col") for heading in headings)))
    body = (_tag("tr", _tag("th", row[0], scope="row"), *(_tag("td", cell) for cell in row[1:])) for row in rows)
    return _tag("div", _tag("table", head, _tag("tbody", *body)), class_="scrolls")


def _verdict(result: Report) -> str:
    if result["status"] != "ok":
        return "error"
    return "differs" if not result["diff"]["passed"] else "tie" if result["ties"] else "match"


def _badge(verdict: str) -> Element:
    return _tag("span", _VERDICTS[verdict], class_=f"badge {verdict}")


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2g}"


def render_page(report: Report) -> str:
    results = report["results"]
    good = sum(_verdict(result) in ("match", "tie") for result in results)
    title = f"{good} of {len(results)} conversions match"
    settings = (
        f"On {report['engine']}, with rtol {report['rtol']:g}, atol {report['atol']:g} and seed {report['seed']}."
    )
    worst_first = sorted(enumerate(results), key=lambda pair: -list(_VERDICTS).index(_verdict(pair[1])))
    style = _tag("style")
    style.text = files(__package__).joinpath("page.css").read_text("utf-8")
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'"),
        _tag("title", f"p2o-regress: {title}"),
        style,
    )
    sections = (_tag("section", *_details(result), id=f"result-{index}") for index, result in worst_first)
    body = _tag("body", _tag("h1", title), _tag("p", settings, class_="quiet"), _matrix(results), *sections)
    return f"<!doctype html>\n{tostring(_tag('html', head, body, lang='en'), 'unicode', method='html')}\n"


def _matrix(results: Sequence[Report]) -> Element:
    opsets = sorted({result["opset"] for result in results})
    cells: dict[str, dict[int, Element]] = {}
    for index, result in enumerate(results):
        errors = [output["max_abs_diff"] for output in result.get("diff", {}).get("outputs", ())]
        note = f" {_number(None if None in errors else max(errors))}" if errors else ""
        link = _tag("a", _badge(_verdict(result)), _tag("span", note, class_="quiet"), href=f"#result-{index}")
        cells.setdefault(result["model"], {})[result["opset"]] = link
    rows = ([model, *(row.get(opset, "") for opset in opsets)] for model, row in cells.items())
    return _table(["Model", *(f"Opset {opset}, largest error" for opset in opsets)], rows)


def _details(result: Report) -> Iterator[Element]:
    yield _tag("h2", f"{result['model']}, opset {result['opset']} ", _badge(_verdict(result)))
    if "inputs" in result:
        inputs = ", ".join(format_type(name, shape) for name, shape in result["inputs"].items()) or "no inputs"
        reference = "Paddle" if result["reference_kind"] == "paddle" else "its baseline"
        against = f"Against {reference} on {inputs}, with rtol {result['rtol']:g} and atol {result['atol']:g}."
        yield _tag("p", against, class_="quiet")
    if "error" in result:
        yield _tag("pre", result["error"])
    if notes := [*(tie["explanation"] for tie in result.get("ties", ())), *result.get("warnings", ())]:
        yield _tag("ul", *(_tag("li", note) for note in notes))
    if result.get("ties"):
        yield _tag("p", "Given the same choices, Paddle compares as follows.")
    if "diff" in result:
        if not result["diff"]["output_count_match"]:
            yield _tag("p", "The two sides have different numbers of outputs.")
        headings = ["Output", "Reference", "ONNX", "Largest error", "Mean error", "Out of tolerance", "Result"]
        yield _table(headings, map(_output_row, result["diff"]["outputs"]))
    if "rounding" in result:
        yield _tag("p", f"The tolerance is too tight for these inputs, and {result['rounding']}.")
    if found := result.get("first_divergent_op"):
        place = [
            f" at {found['layer']}" if found["layer"] else "",
            f", inside {found['inside']}" if found["inside"] else "",
        ]
        yield _tag("h3", "First divergent op: ", _tag("code", found["op"]), *place)
        yield _tag("pre", f"{found['ir']}\n{found['difference']}")
        yield _tag("p", found["cause"])


def _output_row(output: Report) -> list[Element | str]:
    return [
        str(output["index"]),
        *(format_type(output[f"{side}_dtype"], output[f"{side}_shape"]) for side in ("reference", "onnx")),
        _number(output["max_abs_diff"]),
        _number(output["mean_abs_diff"]),
        str(output["values_out_of_tolerance"]),
        _badge("match" if output["passed"] else "differs"),
    ]
