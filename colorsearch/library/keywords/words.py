"""Tokenize text for keyword search. Changing these rules requires rebuilding the text index."""

import unicodedata

import regex
from anyascii import anyascii
from Stemmer import Stemmer

# In these scripts, marks are accents or vowel points, which users omit. In others they distinguish words.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Common}])\p{M}+"
    r"|[\p{Variation_Selector}\N{ARABIC TATWEEL}\N{SOFT HYPHEN}\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}]"
)
_SPECIAL_LATIN = regex.compile(r"[^\P{Latin}a-z]")  # Such as ł and ø, which have no accent to take off.
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# These join words without spaces, or attach particles to them. Each character is a token, and a word a phrase.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^ {_UNSPACED}]+")
_NAME_PART = regex.compile(r"(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})")
_NUMBER = regex.compile(r"\d{3,}")
_PLURAL_LIST = """
    buses:bus cacti:cactus calves:calf children:child elves:elf feet:foot fungi:fungus geese:goose halves:half
    hooves:hoof knives:knife larvae:larva leaves:leaf loaves:loaf men:man mice:mouse oases:oasis oxen:ox scarves:scarf
    shelves:shelf teeth:tooth thieves:thief wharves:wharf wives:wife wolves:wolf women:woman businessmen:businessman
    businesswomen:businesswoman fishermen:fisherman snowmen:snowman cactuses:cactus crocuses:crocus irises:iris
    lenses:lens octopuses:octopus walruses:walrus
"""
_SINGULARS = dict(pair.split(":") for pair in _PLURAL_LIST.split())  # Plurals that the stemmer misses.
MAX_TOKEN_LENGTH = 100  # Characters. PostgreSQL rejects a token of 2 kB.


def normalize_text(text: str) -> str:
    """Return the words of `text` without case, accents and punctuation, separated by single spaces."""
    if not text.isascii():
        text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold().replace("ʼ", "'"))
        text = unicodedata.normalize("NFC", _SPECIAL_LATIN.sub(lambda letter: anyascii(letter[0]), text))
    return " ".join(_WORD.findall(text.lower()))


def tokenize_text(text: str) -> list[str]:
    """Return the normalized, English-stemmed tokens of `text`. Stop words stay: "will" and "can" are valid keywords."""
    words = [_SINGULARS.get(word, word)[:MAX_TOKEN_LENGTH] for word in _TOKEN.findall(normalize_text(text))]
    return Stemmer("english", 0).stemWords(words)


def expand_file_name(name: str) -> list[str]:
    """Return the searchable forms of a file name: RedBarn042.jpg, RedBarn042, Red Barn 042 and 042."""
    stem = name.rpartition(".")[0] or name
    return list(dict.fromkeys([name, stem, _NAME_PART.sub(" ", stem), *_NUMBER.findall(stem)[-1:]]))
