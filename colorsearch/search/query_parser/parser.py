"""Splitting a free-text query into its subject and its conditions.

Ambiguous words stay in the subject: the embedding model can interpret them, in any language, whereas an unintended
filter hides the right photos.
"""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from colorsearch.search.query_parser.phrases import (
    AMBIGUOUS_COLORS,
    MOSTLY_PERCENT,
    NEGATIONS,
    Certainty,
    Phrase,
    compile_word_pattern,
    match_phrase,
)

Parameters = dict[str, list[str]]  # Keyed by API parameter name.

RESERVED_PERCENT = 10  # Left by vague amounts to each colour that has no amount. Chosen empirically.
MAX_ENDING_WORDS = 32  # Each word may start a scan to the end of the clause, which is quadratic without this limit.

_WORD = re.compile(r"\S+")
_QUOTED = re.compile(r'(?<![^\s,;])-?["“„][^"“”]+["“”]')
_MINUS = re.compile(r"(?<![^\s,;])-[^\W\d_][^\s,;]*")
_CLAUSE_END = re.compile(r"[;\n]|(?<!\d),|,(?!\d)|\bplease\b|[.!]+$", re.IGNORECASE)
_RGB = re.compile(r"rgb\([^()]*\)", re.IGNORECASE)
_JOINER = re.compile(r"(?: ?[&+/] ?| (?:(?:and|or|nor|but|with|in|plus) )*)", re.IGNORECASE)
_IMAGE = "(?:photo(?:graph)?|picture|image|shot)s?"
_OPENING = re.compile(
    rf"(?:(?:(?:more )?like this(?: one)?|the same|(?:some|any|every)thing|{_IMAGE}|but|and|with|in|very)(?: |$))*",
    re.IGNORECASE,
)
_ARTICLE = re.compile("(?:an? )?", re.IGNORECASE)
_IMAGE_OF = compile_word_pattern(f" {_IMAGE}(?: of|$)")
_TRAILING_JOINERS = re.compile(r"(?:(?:^| )(?:and|but|with|in|is|are|that's|for|[&+–—-]))+$", re.IGNORECASE)
# "No" is Portuguese for "in the", so it counts only where an English clause could start.
_WITHOUT = re.compile(r"(?:(?:^| (?:with|and|but) )no|(?:^| )without(?: any| an?)?) (\w+(?: \w+)?)$", re.IGNORECASE)
# The embedding model handles these better than a keyword filter. "No people" is itself a stock keyword.
_ABSENCE_SUBJECT = compile_word_pattern(r".*\b(?:signs?|colou?rs|tones)|people|person|one")
_NEGATED = re.compile(rf"\b(?:{NEGATIONS}|too|less) $", re.IGNORECASE)
_NOUNS = compile_word_pattern("landscape|portrait|square|light")
_WEARER = re.compile(r"\b(?:wom[ae]n|m[ae]n|lady|girls?|boys?|child|people|person|bride|dressed) in $", re.IGNORECASE)
_FRUIT = re.compile(r"\b(?:fruit|citrus|juice|apple|banana|lemon|grape|pear)s?\b", re.IGNORECASE)


class ParsedQuery(NamedTuple):
    parameters: Parameters
    other_reading: Parameters | None  # An alternative interpretation: "orange" as a fruit, "rose" as a colour.


@dataclass
class _Clause:
    text: str
    subject: str = ""
    phrases: list[Phrase] = field(default_factory=list)


def parse_query(text: str) -> ParsedQuery:
    keywords, rest = _extract_keywords(text)
    clauses = list(map(_parse_clause, _split_clauses(rest)))
    object_clauses = [clause for index, clause in enumerate(clauses) if _is_subject(clauses, index)]
    as_conditions = _build_parameters(clauses, keywords)
    resolved = [_Clause(clause.text, clause.text) if clause in object_clauses else clause for clause in clauses]
    parameters = _build_parameters(resolved, keywords)
    if object_clauses and len(clauses) == 1:
        return ParsedQuery(parameters, as_conditions)
    is_ambiguous = any(phrase.certainty < Certainty.ANYWHERE for clause in clauses for phrase in clause.phrases)
    literal = {"about": [" ".join(text.split())]}
    has_negation = parameters.get("q", [""]) != [" ".join(keywords)]
    return ParsedQuery(parameters, literal if (is_ambiguous or has_negation) and parameters != literal else None)


def _extract_keywords(text: str) -> tuple[list[str], str]:
    """Return the strict keywords (quoted phrases and -words) and the remaining text. "-red" is a colour, and stays."""
    keywords = []

    def replace_keyword(match: re.Match[str]) -> str:
        if match_phrase(match[0], 0):
            return f", {match[0]},"
        keywords.append(re.sub("[“„”]", '"', match[0]))
        return ","

    return keywords, _MINUS.sub(replace_keyword, _QUOTED.sub(replace_keyword, text))


def _split_clauses(text: str) -> list[str]:
    normalized = _RGB.sub(lambda code: code[0].replace(",", " "), text.strip())
    return [clause for part in _CLAUSE_END.split(normalized) if (clause := " ".join(part.split()))]


def _parse_clause(text: str) -> _Clause:
    for start in dict.fromkeys([0, _find_match_end(_OPENING, text)]):
        phrases = _match_phrases(text, start)
        if start == len(text) or (phrases and phrases[-1].end == len(text)):
            return _Clause(text, "", phrases)
    opening, subject = _extract_prefix(text)
    ending, subject = _extract_suffix(subject)
    inside, subject = _extract_infixes(subject)
    return _Clause(text, subject, [*opening, *inside, *ending])


def _match_phrases(text: str, start: int) -> list[Phrase]:
    """Return the consecutive phrases from offset `start` of `text`."""
    phrases: list[Phrase] = []
    joiner = ""
    while phrase := match_phrase(text, start):
        wording = text[start : phrase.end]
        if phrases and not joiner and _NOUNS.fullmatch(wording) and not (phrases[-1].excluded or phrases[-1].amount):
            break  # "Green landscape", "warm light".
        if phrases and phrases[-1].color and _is_bare_color(phrase):
            if not joiner and (_are_objects([phrase]) or AMBIGUOUS_COLORS.fullmatch(phrase.color)):
                break
            previous = phrases[-1]  # Its negation or amount carries over: "no red or yellow", "mostly blue and green".
            if joiner != "with" and (previous.excluded or previous.is_vague):
                phrase = replace(previous, end=phrase.end, color=phrase.color, region="")
        phrases.append(phrase)
        if not (joiner_match := _JOINER.match(text, phrase.end)):
            break
        start, joiner = joiner_match.end(), joiner_match[0].strip().lower()
    return phrases


def _extract_prefix(text: str) -> tuple[list[Phrase], str]:
    """Return the leading phrases and the subject of "a muted photo of a forest". A "landscape photo" is a subject."""
    phrases = _match_phrases(text, _find_match_end(_ARTICLE, text))
    match = phrases and _IMAGE_OF.match(text, phrases[-1].end)
    if not match or _are_objects(phrases) or re.search("landscape|portrait", text[: match.end()], re.IGNORECASE):
        return [], text
    return phrases, text[match.end() :].strip()


def _extract_suffix(text: str) -> tuple[list[Phrase], str]:
    """Return the phrases that end `text`, and the subject before them."""
    for start in [word.start() for word in _WORD.finditer(text)][-MAX_ENDING_WORDS:]:
        phrases, before = _match_phrases(text, start), text[:start]
        reaches_end = phrases and phrases[-1].end == len(text)
        if reaches_end and not _are_objects(phrases) and _can_follow_subject(before, phrases):
            return phrases, _TRAILING_JOINERS.sub("", before.strip())
    return [], text


def _can_follow_subject(before: str, phrases: list[Phrase]) -> bool:
    last_word = before.lower().split()[-1:]
    if _NEGATED.search(before):
        return False
    if phrases[0].certainty >= Certainty.AT_THE_END:
        return True
    if phrases[0].color:
        is_list = len(phrases) > 1 and phrases[0].certainty >= Certainty.ALONE and _is_bare_color(phrases[1])
        follows_in = last_word == ["in"] and not AMBIGUOUS_COLORS.fullmatch(phrases[0].color)
        return (is_list or follows_in) and last_word != ["on"] and not _WEARER.search(before)
    if "orientation" in phrases[0].filters:
        return False  # "A cow in landscape", "market square".
    return last_word in (["and"], ["but"]) and ("lightness" not in phrases[0].filters or len(phrases) > 1)


def _extract_infixes(text: str) -> tuple[list[Phrase], str]:
    """Return the phrases that are conditions anywhere in `text`, and the remaining text."""
    for word in _WORD.finditer(text):
        phrase = match_phrase(text, word.start())
        if phrase and phrase.certainty == Certainty.ANYWHERE:
            later, rest = _extract_infixes(text[phrase.end :].strip())
            before = text[: word.start()].strip()
            after = rest if before else rest[_find_match_end(_OPENING, rest) :]
            return [phrase, *later], f"{_TRAILING_JOINERS.sub('', before)} {after}".strip()
    return [], text


def _is_subject(clauses: list[_Clause], index: int) -> bool:
    """Return True if `clauses[index]` parses as a condition but names an object: "sand" in "beach, sand, sun"."""
    clause = clauses[index]
    if clause.subject or not clause.phrases:
        return False
    if clause.text.lower() in ("landscape", "portrait", "square"):
        return index == 0 and not any(other.subject for other in clauses)
    if clause.text.lower() == "orange":
        return any(_FRUIT.search(other.subject) for other in clauses)
    neighbors = [other.phrases for other in clauses[max(index - 1, 0) : index + 2] if not other.subject]
    beside_colors = any(run and all(map(_is_bare_color, run)) and not _are_objects(run) for run in neighbors)
    return _are_objects(clause.phrases) and not (beside_colors and index > 0)


def _build_parameters(clauses: list[_Clause], keywords: list[str]) -> Parameters:
    subjects, negative_keywords = [], []
    for clause in clauses:
        match = _WITHOUT.search(clause.subject)
        if match and not _ABSENCE_SUBJECT.match(match[1]) and (match.start() or len(clauses) > 1):
            negative_keywords.append(f'-"{match[1]}"' if " " in match[1] else f"-{match[1]}")
            subjects.append(clause.subject[: match.start()])
        else:
            subjects.append(clause.subject)
    phrases = [phrase for clause in clauses for phrase in clause.phrases]
    words = {"about": ", ".join(filter(None, subjects)), "q": " ".join([*keywords, *negative_keywords])}
    filters = {name: value for phrase in phrases for name, value in phrase.filters.items()}
    colors = list({(phrase.color, phrase.region): phrase for phrase in phrases if phrase.color}.values())
    if filters.get("tone") == "bw" and any(not phrase.excluded for phrase in colors):  # "Red, black and white".
        del filters["tone"]
        colors += [Phrase(0, Certainty.ALONE, color=name) for name in ("black", "white")]
    excluded = [phrase.color for phrase in colors if phrase.excluded]
    lists = {"c": _build_color_terms([phrase for phrase in colors if phrase.color not in excluded]), "not": excluded}
    parameters = {name: [value] for name, value in (words | filters).items() if value} | lists
    return {name: values for name, values in parameters.items() if values}


def _build_color_terms(colors: list[Phrase]) -> list[str]:
    """Return the `c` terms. Colours that are all "mostly" divide that amount, and vague amounts shrink to fit."""
    mostly_count = sum(phrase.is_vague and phrase.amount == MOSTLY_PERCENT for phrase in colors)
    targets = {
        index: float(phrase.amount) / (mostly_count if phrase.amount == MOSTLY_PERCENT else 1)
        for index, phrase in enumerate(colors)
        if phrase.is_vague and "-" not in phrase.amount
    }
    fixed = (phrase.amount for index, phrase in enumerate(colors) if index not in targets)
    available = 100 - sum(float(amount.partition("-")[0] or RESERVED_PERCENT) for amount in fixed)
    scale = min(1, available / (sum(targets.values()) or 1))
    terms = []
    for index, phrase in enumerate(colors):
        amount = str(max(1, int(targets[index] * scale))) if index in targets else phrase.amount
        terms.append(phrase.color + (amount and f":{amount}") + (phrase.region and f"@{phrase.region}"))
    return terms


def _is_bare_color(phrase: Phrase) -> bool:
    return bool(phrase.color) and not (phrase.excluded or phrase.amount or phrase.region)


def _are_objects(phrases: list[Phrase]) -> bool:
    colors = [phrase for phrase in phrases if phrase.color]
    return bool(colors) and all(phrase.certainty == Certainty.WITH_COLORS for phrase in colors)


def _find_match_end(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0
