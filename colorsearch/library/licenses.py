"""Parse licence texts into codes. A text that is not clearly a known licence gets no code, and so permits nothing."""

import re
from collections.abc import Callable
from typing import NamedTuple

CREATIVE_COMMONS = ("by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd")
PUBLIC_DOMAIN = ("cc0", "public-domain-mark", "us-government")
GROUPS = {
    "commercial": ("cc-by", "cc-by-sa", "cc-by-nd", *PUBLIC_DOMAIN),
    "modify": ("cc-by", "cc-by-sa", "cc-by-nc", "cc-by-nc-sa", *PUBLIC_DOMAIN),
    "public-domain": PUBLIC_DOMAIN,
}
OPEN_CODES = (*(f"cc-{terms}" for terms in CREATIVE_COMMONS), *PUBLIC_DOMAIN)
_NAMES = {
    **{terms: f"cc-{terms}" for terms in CREATIVE_COMMONS},
    "by-nd-nc": "cc-by-nc-nd",  # The order of terms in version 1.0.
    **dict.fromkeys(["cc0", "zero", "public-domain-dedication", "public-domain-dedication-cc0"], "cc0"),
    **dict.fromkeys(["cc0-public-domain-dedication", "cc0-public-domain", "publicdomain-zero"], "cc0"),
    **dict.fromkeys(["public-domain", "public-domain-mark", "publicdomain-mark", "pdm"], "public-domain-mark"),
    **dict.fromkeys(["us-government", "united-states-government"], "us-government"),
    **dict.fromkeys(["no-known-copyright-restrictions", "no-known-restrictions"], "no-known-restrictions"),
    "all-rights-reserved": "all-rights-reserved",
}
_TERMS = {"attribution": "by", "non-?commercial": "nc", "share-?alike": "sa", "no-?deriv(ative)?s?": "nd"}
_FILLER = re.compile(r"cc|creative|commons|licen[sc]es?|works?|deed|international|generic|unported|universal|v?\d+")
_DEED = re.compile(
    r"creativecommons\.org/(licenses/[a-z-]+|publicdomain/[a-z]+)(?:/(\d\.\d)(?:/([a-z]{2}|igo|scotland)\b)?)?"
)
# Before version 4.0, each country had licences of its own: ports.
_PORT_LIST = """
    ar:argentina at:austria au:australia be:belgium bg:bulgaria br:brazil ca:canada ch:switzerland cl:chile
    cn:china-mainland co:colombia cr:costa-rica cz:czech-republic de:germany de:deutschland dk:denmark ec:ecuador
    ee:estonia eg:egypt es:spain fi:finland fr:france gr:greece gt:guatemala hk:hong-kong hr:croatia hu:hungary
    ie:ireland igo:igo il:israel in:india it:italy jp:japan kr:korea lu:luxembourg mk:macedonia mt:malta mx:mexico
    my:malaysia nl:netherlands no:norway nz:new-zealand pe:peru ph:philippines pl:poland pr:puerto-rico pt:portugal
    ro:romania rs:serbia scotland:scotland scotland:uk-scotland se:sweden sg:singapore si:slovenia th:thailand
    tw:taiwan ug:uganda uk:uk-england-wales us:united-states ve:venezuela vn:vietnam za:south-africa
"""
_PORTS = {name: code for code, name in re.findall(r"(\S+):(\S+)", _PORT_LIST)}
_VERSION = re.compile(r"(?<![\d.])([1-4]\.[015])(?!\d)([^()]*)")
# Boilerplate around a licence name, which is ignored unless it contains a restriction.
_NOTICE = re.compile(
    r"^.*?(licen[sc]ed|released|available|published) under( the terms of)?( an?\b| the\b)?|some rights reserved"
    r"|^this work is marked( with)?|public(?= licen[sc]e)"
    r"|(©|\(c\)|^copyright\b).*?(?=\bcc0?\b|creative commons|public domain|all rights|some rights|$)"
)
_RESTRICTION = re.compile(r"\b(not|no|non|never|only|except|unless|without|editorial|permission|all rights)\b")
_ABBREVIATION = re.compile(r"\bcc[ -]?(by(?:[ -](?:nc|nd|sa))*(?=[ -]?[1-4]\.[015])|0\b)", re.IGNORECASE)
MAX_NAME_LENGTH = 500  # Characters. A longer text is more than a licence name.


class LicenseDefinition(NamedTuple):
    """A custom licence that the library's owner has defined."""

    code: str
    name: str
    groups: tuple[str, ...]

    def has_name(self, text: str) -> bool:
        return self.name.casefold() == text.strip().casefold()


license_providers: list[Callable[[], list[LicenseDefinition]]] = []  # Apps that store licences add theirs in `ready`.


def get_custom_licenses() -> list[LicenseDefinition]:
    return [license for provider in license_providers for license in provider()]


def resolve_code(text: str) -> str:
    return next((custom.code for custom in get_custom_licenses() if custom.has_name(text)), "") or parse_code(text)


def parse_code(text: str) -> str:
    """Return the code, such as "cc-by-sa", of the licence name, abbreviation or URL `text`, or "" if unknown."""
    if deed := _DEED.search(text.lower()):
        return _lookup_code(deed[1])
    return "" if len(text) > MAX_NAME_LENGTH else _parse_full_text(text) or _parse_abbreviation(text)


def _parse_full_text(text: str) -> str:
    text = _NOTICE.sub(lambda notice: notice[0] if _RESTRICTION.search(notice[0]) else " ", text.lower())
    text = _VERSION.sub(lambda version: " " if _lookup_port(version[2]) else version[0], text)
    if code := _lookup_code(text):
        return code
    # A name with its abbreviation.
    codes = {_lookup_code(part) for part in re.split(r"[()]", text) if _normalize_name(part)}
    return codes.pop() if len(codes) == 1 else ""


def _parse_abbreviation(text: str) -> str:
    """Parse a text like "Ann Lee / CC BY 4.0". Any words may precede the abbreviation; only names may follow it."""
    if len(pieces := _ABBREVIATION.split(text)) != 3:
        return ""
    before, terms, after = pieces
    code = _lookup_code("cc0" if terms == "0" else terms.lower())
    is_restricted = _RESTRICTION.search(text.lower()) or any(word.islower() for word in re.findall(r"\w{3,}", after))
    return "" if is_restricted or not {_parse_full_text(before), _parse_full_text(after)} <= {code, ""} else code


def infer_license(rights: str, usage_terms: str, url: str) -> str:
    """Return the licence text for the copyright notice `rights`, adding an open licence in `url` or `usage_terms`."""
    terms = usage_terms if re.search(r"(?i)\bcc|creative ?commons|public domain", usage_terms) else ""
    source = next((text for text in (url, terms) if parse_code(text) in OPEN_CODES), "")
    if not source or parse_code(rights) or _RESTRICTION.search(rights.lower()):
        return rights
    code = parse_code(source)
    name = " ".join(["CC", code[3:].upper(), *map(str.upper, _parse_edition(source))]) if code.startswith("cc-") else ""
    notice = rights if not rights or re.match(r"(?i)©|\(c\)|copyright", rights) else f"© {rights}"
    return ", ".join(filter(None, [notice, name.strip() or ("CC0" if code == "cc0" else "Public Domain Mark")]))


def expand_filter(value: str) -> tuple[str, ...]:
    """Return the codes that the `license` filter `value` selects. Raise ValueError if there are none."""
    group, code = value.lower(), parse_code(value)
    custom_codes = [
        custom.code
        for custom in get_custom_licenses()
        if group in custom.groups or custom.has_name(value) or (code and parse_code(custom.name) == code)
    ]
    if codes := (*GROUPS.get(group, [code] if code else []), *custom_codes):
        return codes
    raise ValueError(f"{value!r} is not a licence. Use {', '.join(GROUPS)}, or a name such as cc-by-sa.")


def resolve_url(code: str, text: str, stored_url: str) -> str:
    """Return `stored_url`, or the deed URL of `code` if it is empty or is another licence's, as after an edit."""
    if not stored_url or (text and _DEED.search(stored_url.lower()) and parse_code(stored_url) != code):
        return build_deed_url(code, text)
    return stored_url


def build_deed_url(code: str, text: str) -> str:
    """Return the URL of the licence's deed, or "". A Creative Commons version defaults to 2.0, as on Flickr."""
    if code.startswith("cc-"):
        version, port = _parse_edition(text)
        return f"https://creativecommons.org/licenses/{code[3:]}/{version or '2.0'}/{port and port + '/'}"
    tool = {"cc0": "zero", "public-domain-mark": "mark"}.get(code)
    return f"https://creativecommons.org/publicdomain/{tool}/1.0/" if tool else ""


def _normalize_name(text: str) -> str:
    return "-".join(word for word in re.findall(r"[^\W_]+", text) if not _FILLER.fullmatch(word))


def _lookup_code(text: str) -> str:
    name = _normalize_name(text)
    for pattern, abbreviation in _TERMS.items():
        name = re.sub(pattern, abbreviation, name)
    return _NAMES.get(name, "")


def _lookup_port(text: str) -> str:
    name = _normalize_name(text)
    return name if name in _PORTS.values() else _PORTS.get(name, "")


def _parse_edition(text: str) -> tuple[str, str]:
    """Return the licence's version and jurisdiction port, either of which may be empty."""
    if (deed := _DEED.search(text.lower())) and deed[2]:
        return deed[2], "" if deed[2] == "4.0" else deed[3] or ""
    versions = _VERSION.findall(text.lower())
    return (versions[-1][0], _lookup_port(versions[-1][1])) if versions else ("", "")
