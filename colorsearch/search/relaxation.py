"""Query relaxation: the conditions to loosen or drop when a colour search has no full match."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from colorsearch.library import keywords
from colorsearch.search.color.engine import query
from colorsearch.search.color.engine.query import Color, ColorTerm, NamedColor, parse_color, parse_term, split_term
from colorsearch.search.filters import RULES

Parameters = dict[str, Any]  # Keyed by API parameter name.

LIST_PARAMETERS = ("c", "not")
LOOSER_TOLERANCES = {"strict": "normal", "normal": "loose"}
MIN_SHARE = 0.1  # Fraction of the image to which a larger share is relaxed. Chosen empirically.
BINDING_FILTERS = ("license", "ids", "album")  # Usually hard requirements, so they are relaxed last.


class QueryRelaxation(BaseModel):
    message: str
    colors: list[NamedColor] = Field(description="The colours that `message` mentions.")
    changes: dict[str, list[str]] = Field(description="New values by parameter. An empty list removes one.")


class _Loss(IntEnum):
    """How much of the query a relaxation step gives up."""

    LOOSENING = 0
    FILTER = 1
    EXCLUSION = 2
    KEYWORD = 3
    COLOR = 4
    SUBJECT = 5
    BINDING = 6


class _Step(NamedTuple):
    loss: _Loss
    message: str
    parameter: str
    value: str
    replacement: str = ""
    color: Color | None = None


Steps = Sequence[_Step]


def find_relaxations(params: Parameters, has_match: Callable[[Parameters], bool]) -> list[dict]:
    """Return the changes to `params` after which `has_match` is True, smallest loss first.

    These are the single steps that suffice, or else one minimal set. No colour is dropped if loosening suffices.
    """

    def has_match_after(steps: Steps) -> bool:
        changes = _build_changes(params, steps)
        unchanged = {name: value for name, value in params.items() if name not in changes}
        changed = {name: new if name in LIST_PARAMETERS else new[0] for name, new in changes.items() if new}
        return has_match(unchanged | changed)

    def find_single_steps(conditions: Sequence[Steps]) -> list[Steps]:
        """Return the first step of each condition that suffices alone."""
        first_steps = (next((step for step in options if has_match_after([step])), None) for options in conditions)
        return [[step] for step in first_steps if step]

    conditions = [options for options in _iter_conditions(params) if options]
    loosenings = [mild for steps in conditions if (mild := [step for step in steps if step.loss == _Loss.LOOSENING])]
    step_sets = find_single_steps(loosenings) or _find_minimal_set(loosenings, has_match_after)
    skipped_losses = (_Loss.LOOSENING, _Loss.COLOR) if step_sets else (_Loss.LOOSENING,)
    step_sets += find_single_steps([options[-1:] for options in conditions if options[-1].loss not in skipped_losses])
    step_sets = step_sets or _find_minimal_set(conditions, has_match_after)
    return [
        {
            "message": _build_message(steps),
            "colors": [step.color.to_swatch() for step in steps if step.color],
            "changes": _build_changes(params, steps),
        }
        for steps in sorted(step_sets, key=lambda steps: max(step.loss for step in steps))
    ]


def _find_minimal_set(conditions: Sequence[Steps], has_match_after: Callable[[Steps], bool]) -> list[Steps]:
    """Return one minimal set of steps, or none: relax every condition fully, then undo steps, largest loss first."""
    conditions = sorted(conditions, key=lambda options: -options[-1].loss)
    selection = [options[-1:] for options in conditions]
    if not conditions or not has_match_after([step for (step,) in selection]):
        return []
    for index, options in enumerate(conditions):
        others = [step for other_index, steps in enumerate(selection) if other_index != index for step in steps]
        milder = ([], *([step] for step in options[:-1]))
        selection[index] = next((steps for steps in milder if has_match_after(others + steps)), options[-1:])
    required = sorted((step for steps in selection for step in steps), key=lambda step: -step.loss)
    return [required] if required else []


def _iter_conditions(params: Parameters) -> Iterator[Steps]:
    """Yield the relaxation steps of each condition in `params`, mildest first."""
    for text, term in _iter_color_terms(params):
        yield list(_iter_color_steps(text, term))
    if params["c"] and (looser := LOOSER_TOLERANCES.get(params["tolerance"])):
        yield [_Step(_Loss.LOOSENING, "allow less similar shades", "tolerance", params["tolerance"], looser)]
    for name, rule in RULES.items():
        if params[name]:
            yield [_Step(_Loss.BINDING if name in BINDING_FILTERS else _Loss.FILTER, rule.message, name, params[name])]
    for text in params["not"]:
        excluded = parse_color(text)
        yield [_Step(_Loss.EXCLUSION, f"allow {_describe_color(excluded)}", "not", text, color=excluded)]
    for word in _get_values(params, "q"):
        yield [_Step(_Loss.KEYWORD, f"drop the keyword “{word.strip(chr(34))}”", "q", word)]
    if params["about"]:
        yield [_Step(_Loss.SUBJECT, f"do without “{params['about']}”", "about", params["about"])]


def _iter_color_steps(text: str, term: ColorTerm) -> Iterator[_Step]:
    color, name, share = term.color, _describe_color(term.color), term.share or 0
    color_text, amount, region = split_term(text)

    def make_step(message: str, replacement: str) -> _Step:
        return _Step(_Loss.LOOSENING, message, "c", text, replacement, color)

    if term.region:
        yield make_step(f"allow {name} anywhere", color_text + amount)
    if term.share_range:
        yield make_step(f"allow more or less {name}", _format_term(term))
    elif share > MIN_SHARE:
        yield make_step(f"accept less {name}", _format_term(term, MIN_SHARE))
    if not color.is_word:
        yield make_step(f"allow any shade of {color.name}", f"{color.name}{amount}{region}")
    if bool(term.region) + bool(term.share_range or share > MIN_SHARE) + (not color.is_word) > 1:
        term_text = f"{color.name}:{100 * min(share, MIN_SHARE):.3g}"
        yield make_step(f"accept a little {color.name} of any shade, anywhere", term_text)
    yield _Step(_Loss.COLOR, f"do without {name}", "c", text, color=color)


def _iter_color_terms(params: Parameters) -> Iterator[tuple[str, ColorTerm]]:
    return zip(params["c"], query.distribute_shares([parse_term(text) for text in params["c"]]), strict=True)


def _reduces_share(step: _Step) -> bool:
    """Return True if `step` lowers a colour's share, which would raise those of colours with no explicit share."""
    return (parse_term(step.replacement).share or 1) < (parse_term(step.value).share or 1) * 0.99


def _format_term(term: ColorTerm, max_share: float = 1) -> str:
    region = f"@{term.region}" if term.region else ""
    return f"{term.color.spelling}:{100 * min(term.share or 0, max_share):.3g}{region}"


def _describe_color(color: Color) -> str:
    return color.name if color.is_word else f"{color.name} ({color.hex})"


def _get_values(params: Parameters, name: str) -> list[str]:
    if name == "q" and params["q"]:
        return [f'"{words}"' if " " in words else words for words in keywords.parse_phrases(params["q"])] or [
            params["q"]
        ]
    return params[name] if name in LIST_PARAMETERS else [params[name]] if params[name] else []


def _build_changes(params: Parameters, steps: Steps) -> dict[str, list[str]]:
    replacements = {(step.parameter, step.value): step.replacement for step in steps}
    if any(step.parameter == "c" and step.replacement and _reduces_share(step) for step in steps):
        implicit = {("c", text): _format_term(term) for text, term in _iter_color_terms(params) if ":" not in text}
        replacements = implicit | replacements
    changes = {
        name: [new for value in _get_values(params, name) if (new := replacements.get((name, value), value))]
        for name, _ in replacements
    }
    return changes | {"q": [" ".join(changes["q"])]} if changes.get("q") else changes


def _build_message(steps: Steps) -> str:
    *others, last = (step.message for step in steps)
    text = f"{', '.join(others)} and {last}" if others else last
    return text[0].upper() + text[1:]
