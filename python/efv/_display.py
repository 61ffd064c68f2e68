"""How models and estimators show themselves, as text and in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

_SHOWN_CLASSES = 20


def _readable(text: str) -> str:
    """A class may be named after a folder whose name is not UTF-8."""
    return escape(text.encode(errors="backslashreplace").decode())


def table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        parts = (f'<{tag} style="text-align:left">{_readable(str(c))}</{tag}>' for c in cells)
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row(cells, "td") for cells in rows)
    return f"<table>{row(headings, 'th') if headings else ''}{body}</table>"


def titled(title: str, *parts: str) -> str:
    return f"<div><strong>{_readable(title)}</strong>{''.join(parts)}</div>"


def _classes(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _source(settings: Mapping[str, Any], images: bool) -> str:
    if settings.get("layer"):
        return f"network layer {settings['layer']}"
    return settings["descriptor"] if images else "descriptors"


def _family(settings: Mapping[str, Any]) -> str:
    return "no mixture" if settings["encoder"] in ("field", "histogram") else settings["family"]


def model_text(info: Mapping[str, Any]) -> str:
    inputs = "images" if info["images"] else "descriptors"
    families = dict.fromkeys(map(_family, info["recipe"]["channels"]))
    classes = f"; classes {_classes(info['classes'], 5)}" if info.get("classes") else ""
    return (
        f"<efv.Model of {inputs}: {', '.join(families)}, {info['dimension']} dimensions{classes}>"
    )


def model_tables(info: Mapping[str, Any]) -> str:
    facts = {
        "Takes": "images" if info["images"] else "sets of descriptors",
        "Length of a vector": f"{info['dimension']:,}",
    }
    if info.get("classes"):
        kind = "classes, any number to an input" if info.get("multilabel") else "classes"
        facts[f"{len(info['classes'])} {kind}"] = _classes(info["classes"], _SHOWN_CLASSES)
        facts["Probabilities"] = "calibrated" if "calibration" in info else "none"
    if info.get("c"):
        facts["C"] = f"{info['c']:.3g}"
    if info["recipe"].get("reject", "auto") != "auto":
        facts["Alarms on" if info["recipe"].get("anomaly") else "Rejects"] = (
            f"{info['recipe']['reject']:.1%} of inputs like those of training"
        )
    channels = [
        (
            _source(settings, info["images"]),
            channel["input_dimension"],
            settings["pca"] or "none",
            _family(settings),
            channel["components"],
            settings["encoder"],
            f"{channel['dimension']:,}",
            f"{channel['iterations']}{', converged' if channel['converged'] else ''}",
        )
        for settings, channel in zip(info["recipe"]["channels"], info["channels"], strict=True)
    ]
    headings = "Channel", "D", "PCA", "Family", "K", "Encoder", "Length", "EM iterations"
    return table(facts.items()) + table(channels, headings)
