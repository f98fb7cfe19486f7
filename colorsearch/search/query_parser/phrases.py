"""The English phrases that denote a colour or a filter, and the certainty with which each does."""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from colorsearch.search.color.engine.names import SHADE_NAMES, get_word_indices, normalize_spelling
from colorsearch.search.color.engine.query import CSS_NAMES, parse_color, parse_shade


class Certainty(IntEnum):
    """The contexts in which a phrase is a condition, and not part of the subject."""

    WITH_COLORS = 0  # Beside other colours: "rose".
    ALONE = 1  # In a clause with no subject: "blue", "warm".
    AT_THE_END = 2  # Also after a subject: "mostly blue", "black and white".
    ANYWHERE = 3  # "#0b3d91", "copy space".


@dataclass(frozen=True)
class Phrase:
    end: int
    certainty: Certainty
    filters: dict[str, str] = field(default_factory=dict)
    color: str = ""  # As spelled in the `c` parameter.
    excluded: bool = False
    amount: str = ""  # Per cent: "30" or "1-5".
    is_vague: bool = False  # The amount comes from a word such as "mostly", so it may be scaled down.
    region: str = ""


def compile_word_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match whole words only: neither "red-eyed" nor "red.jpg" has a colour."""
    return re.compile(rf"(?:{pattern})(?![\w'’-]|\.\w)", re.IGNORECASE)


# Colours that are also objects. After another colour, the object is meant: "pink coral".
AMBIGUOUS_COLORS = compile_word_pattern(
    "amber|bronze|copper|coral|cream|gold|ivory|lavender|lilac|mint|mustard|olive|rust|sage"
)
# Colours that usually mean the object, even alone.
OBJECT_COLORS = compile_word_pattern(
    "apricot|aubergine|brick|camel|charcoal|chocolate|eggplant|flesh|forest|grass|honeydew|lemon|lime|linen|moccasin|"
    "ocean|orchid|peach|peru|plum|rose|ruby|salmon|sand|sea|seashell|skin|sky|snow|thistle|tomato|wheat|wine"
)
MOSTLY_PERCENT = "60"
AMOUNTS = {
    MOSTLY_PERCENT: "mostly|mainly|predominantly|largely|lots of|a lot of|plenty of|(?:shades|tones) of",
    "50": "half",
    "20": "some",
    "1-10": "(?:an? )?(?:touch|hint|splash|pop|dash|bit|spot|accent)(?:e?s)? of|a little(?: bit of)?",
}
AMOUNTS_AFTER = {MOSTLY_PERCENT: "tones?|tints?|hues|palette", "1-10": "accents?|highlights|details"}
MODIFIER_SYNONYMS = {"deep": "dark", "pale": "light", "soft": "pale", "vivid": "bright"}  # Tried for unknown names.
REGION_SYNONYMS = {"centre": "center", "middle": "center", "above": "top", "below": "bottom"}

_PERCENT = r"\d{1,3}(?:\.\d+)?(?:%? ?[-–] ?\d{1,3}(?:\.\d+)?)?"
_SIDE = r"(?:(?:on|at|in|to|along) )?(?:the )?(?P<side>top|bottom|left|right|above|below{})(?: side)?"
NEGATIONS = "no|not|without(?: any)?|nothing|except|avoid|excluding|(?:anything|everything|any colou?r) but"
_NEGATION = re.compile(f"(?:{NEGATIONS}) |-", re.IGNORECASE)
_AMOUNT = re.compile(
    rf"(?:(?:about |around )?(?P<percent>{_PERCENT}) ?%|(?P<word>{'|'.join(AMOUNTS.values())})) ", re.IGNORECASE
)
_AMOUNT_AFTER = compile_word_pattern(
    rf"(?::| (?=[\d.% –-]+%))(?P<percent>{_PERCENT})(?: ?%)?| (?:an? )?(?P<word>{'|'.join(AMOUNTS_AFTER.values())})"
)
_REGION = compile_word_pattern("[ @]" + _SIDE.format("|center|centre|middle"))
# Without "#", hex needs a letter and a digit: "facade" is a word, and "100412" a file's number.
_CODE = compile_word_pattern(r"#(?:[0-9a-f]{3}){1,2}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6}|rgb\([^()]*\)")
_PLURAL = re.compile(r"\b(red|yellow|green|blue|purple|pink|brown|gr[ae]y)s$")
_NAME_PATTERNS = [
    compile_word_pattern(r"[a-z]+" + r"(?:'s)?[ -][a-z]+" * extra_word_count) for extra_word_count in (2, 1, 0)
]

_COLORS = r" (?:colou?rs|tones?|palette|hues|shades)"
_FORMAT = r" (?:format|orientation|crop|mode)"
_COMMON_RATIOS = "16:9|9:16|21:9|4:3|3:4|3:2|2:3|4:5|5:4|1:1"
_PIXELS = r"(?:at least |min(?:imum)? )?(?P<pixels>\d{3,5}) ?(?:px|pixels)"
_MOODS = {
    "muted|desaturated|subdued": (Certainty.AT_THE_END, {"saturation": "muted"}),
    "faded|soft|dull": (Certainty.ALONE, {"saturation": "muted"}),
    "vivid|vibrant|saturated": (Certainty.AT_THE_END, {"saturation": "vivid"}),
    "colou?rful|bold": (Certainty.ALONE, {"saturation": "vivid"}),
    "pastels?": (Certainty.ALONE, {"saturation": "muted", "lightness": "light"}),
    "dark|moody": (Certainty.ALONE, {"lightness": "dark"}),
    "light|bright|airy|pale": (Certainty.ALONE, {"lightness": "light"}),
    "warm": (Certainty.ALONE, {"temperature": "warm"}),
    "cool|cold": (Certainty.ALONE, {"temperature": "cool"}),
}
_SHAPES = {"landscape|horizontal": "landscape", "portrait|vertical|upright": "portrait", "square": "square"}
# (pattern, certainty, filters). A filter's value is a template over the pattern's named groups.
_FILTERS = [
    (compile_word_pattern(pattern), certainty, filters)
    for pattern, certainty, filters in [
        *((words, certainty, filters) for words, (certainty, filters) in _MOODS.items()),
        *((f"(?:{words}){_COLORS}", Certainty.AT_THE_END, filters) for words, (_, filters) in _MOODS.items()),
        *((words, Certainty.ALONE, {"orientation": shape}) for words, shape in _SHAPES.items()),
        *((f"(?:{words}){_FORMAT}", Certainty.ANYWHERE, {"orientation": shape}) for words, shape in _SHAPES.items()),
        ("low[ -]key", Certainty.AT_THE_END, {"lightness": "dark"}),
        ("high[ -]key", Certainty.AT_THE_END, {"lightness": "light"}),
        ("black[ -](?:and|&)[ -]white", Certainty.AT_THE_END, {"tone": "bw"}),
        ("b ?& ?w|b/w|monochrome|gr[ae]yscale", Certainty.ANYWHERE, {"tone": "bw"}),
        ("sepia(?:[ -]toned)?", Certainty.AT_THE_END, {"tone": "toned"}),
        ("in colou?r|full colou?r|colou?r only", Certainty.AT_THE_END, {"tone": "color"}),
        (rf"(?P<ratio>[1-9]\d?(?:\.\d+)?:[1-9]\d?)(?:{_FORMAT})?", Certainty.ALONE, {"shape": "{ratio}"}),
        (rf"(?P<ratio>{_COMMON_RATIOS})(?:{_FORMAT})?", Certainty.ANYWHERE, {"shape": "{ratio}"}),
        (f"{_PIXELS} wide", Certainty.ANYWHERE, {"min_width": "{pixels}"}),
        (f"{_PIXELS} (?:high|tall)", Certainty.ANYWHERE, {"min_height": "{pixels}"}),
        (
            r"(?:at least )?(?P<width>\d{3,5}) ?[x×] ?(?P<height>\d{3,5})(?: ?px| pixels)?",
            Certainty.AT_THE_END,
            {"min_width": "{width}", "min_height": "{height}"},
        ),
        ("(?:free )?(?:for )?commercial (?:use|licen[cs]e)", Certainty.ANYWHERE, {"license": "commercial"}),
        ("(?:the )?public[ -]domain", Certainty.ANYWHERE, {"license": "public-domain"}),
        (
            r"(?:some )?(?:(?:copy|text|negative)[ -]?space|(?:room|space) for "
            rf"(?:a |the )?(?:text|copy|headline|title))(?: {_SIDE.format('')})?",
            Certainty.ANYWHERE,
            {"copy_space": "{side}"},
        ),
    ]
]


def match_phrase(text: str, start: int) -> Phrase | None:
    """Return the longest phrase at offset `start` of `text`: "light blue" is a colour, and not a mood."""
    phrases = [phrase for phrase in (_match_color(text, start), *_match_filters(text, start)) if phrase]
    return max(phrases, key=lambda phrase: (phrase.end, phrase.certainty), default=None)


def _match_filters(text: str, start: int) -> list[Phrase]:
    phrases = []
    for pattern, certainty, filters in _FILTERS:
        if match := pattern.match(text, start):
            groups = {name: _normalize_region(value or "any") for name, value in match.groupdict().items()}
            values = {name: template.format(**groups) for name, template in filters.items()}
            phrases.append(Phrase(match.end(), certainty, values))
    return phrases


def _match_color(text: str, start: int) -> Phrase | None:
    negation = _NEGATION.match(text, start)
    before = None if negation else _AMOUNT.match(text, start)
    prefix = negation or before
    name = _match_color_name(text, prefix.end() if prefix else start)
    if not name:
        return None
    after = None if prefix else _AMOUNT_AFTER.match(text, name.end)
    region_match = None if negation else _REGION.match(text, after.end() if after else name.end)
    suffix, amount = region_match or after, before or after
    return Phrase(
        suffix.end() if suffix else name.end,
        max(name.certainty, Certainty.AT_THE_END) if prefix or (suffix and name.certainty) else name.certainty,
        color=name.color,
        excluded=bool(negation),
        amount=_parse_amount(amount) if amount else "",
        is_vague=bool(amount and amount["word"]),
        region=_normalize_region(region_match["side"]) if region_match else "",
    )


def _match_color_name(text: str, start: int) -> Phrase | None:
    if (code := _CODE.match(text, start)) and parse_shade(code[0]):
        return Phrase(code.end(), Certainty.ANYWHERE, color=parse_color(code[0]).spelling)
    for words in filter(None, (pattern.match(text, start) for pattern in _NAME_PATTERNS)):
        singular = _PLURAL.sub(r"\1", words[0].lower())
        first, _, rest = singular.partition(" ")
        for name in map(normalize_spelling, (singular, MODIFIER_SYNONYMS.get(first, first) + rest)):
            if name in get_word_indices() or name in SHADE_NAMES or name in CSS_NAMES:
                certainty = Certainty.WITH_COLORS if OBJECT_COLORS.fullmatch(name) else Certainty.ALONE
                return Phrase(words.end(), certainty, color=parse_color(name).spelling)
    return None


def _parse_amount(match: re.Match[str]) -> str:
    if match["percent"]:
        return re.sub("[% ]", "", match["percent"]).replace("–", "-")
    wording = match["word"].lower()
    return next(amount for amount, words in [*AMOUNTS.items(), *AMOUNTS_AFTER.items()] if re.fullmatch(words, wording))


def _normalize_region(word: str) -> str:
    return REGION_SYNONYMS.get(word.lower(), word.lower())
