"""Reading of an XMP packet, embedded in an image or from a sidecar file."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from extraction.metadata.fields import REJECTED, Metadata, build_metadata

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
DC = "{http://purl.org/dc/elements/1.1/}"
XMP = "{http://ns.adobe.com/xap/1.0/}"
RIGHTS = "{http://ns.adobe.com/xap/1.0/rights/}"
PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
EXIF = "{http://ns.adobe.com/exif/1.0/}"
MEDIA = "{http://ns.adobe.com/xmp/1.0/DynamicMedia/}"
IPTC = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}"
PLUS = "{http://ns.useplus.org/ldf/xmp/1.0/}"
DIGIKAM = "{http://www.digikam.org/ns/1.0/}"
MWG = "{http://www.metadataworkinggroup.com/schemas/keywords/}"

PROPERTIES = {  # In order of precedence.
    "title": (DC + "title", PHOTOSHOP + "Headline"),
    "description": (DC + "description", "{http://ns.adobe.com/tiff/1.0/}ImageDescription"),
    "tags": (DC + "subject",),
    "rights": (DC + "rights",),
    "taken_at": (EXIF + "DateTimeOriginal", PHOTOSHOP + "DateCreated"),
    "usage_terms": (RIGHTS + "UsageTerms", PLUS + "TermsAndConditionsText"),
    "instructions": (PHOTOSHOP + "Instructions",),
    "license_url": (
        "{http://creativecommons.org/ns#}license",
        "{http://web.resource.org/cc/}license",
        RIGHTS + "WebStatement",
        PLUS + "TermsAndConditionsURL",
    ),
    "rating": (XMP + "Rating",),
}
KEYWORD_PATHS = {  # Each property's level separator.
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets": "|",
    "{http://ns.acdsee.com/iptc/1.0/}keywords": "|",
    DIGIKAM + "TagsList": "/",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP": "/",
}
REJECT_FLAGS = {MEDIA + "pick": "-1", DIGIKAM + "PickLabel": "1"}  # Stored separately from the rating.
RELEASES = {PLUS + "ModelReleaseStatus": "Model release", PLUS + "PropertyReleaseStatus": "Property release"}
RELEASE_STATUS = {  # By the suffix of the PLUS vocabulary URI.
    "NON": "none",
    "NAP": "not applicable",
    **dict.fromkeys(["UMR", "UPR"], "unlimited"),
    **dict.fromkeys(["LMR", "LPR"], "limited or incomplete"),
}


def read_xmp(packet: bytes) -> Metadata:
    """Parse an XMP `packet`. Raises ValueError if it is not XML."""
    properties = _parse_properties(packet)

    def get_values(*names: str) -> list[str]:
        return [text for name in names for text in _iter_texts(properties.find(name))]

    texts = {field: get_values(*names) for field, names in PROPERTIES.items()}
    texts["credit"] = get_values(DC + "creator") or get_values(PHOTOSHOP + "Credit")
    texts["tag_paths"] = [path.replace(sep, "|") for name, sep in KEYWORD_PATHS.items() for path in get_values(name)]
    texts["tag_paths"] += (text for keyword in properties.iter(MWG + "Keyword") for text in _iter_texts(keyword))
    texts["place"] = (
        get_values(PHOTOSHOP + "City", PHOTOSHOP + "State", PHOTOSHOP + "Country")
        or _read_location(properties.find(IPTC + "LocationShown"))
        or _read_location(properties.find(IPTC + "LocationCreated"))
    )
    texts["releases"] = [
        f"{label}: {RELEASE_STATUS[status[-3:]]}."
        for name, label in RELEASES.items()
        for status in get_values(name)
        if status[-3:] in RELEASE_STATUS
    ]
    if any(flag in get_values(name) for name, flag in REJECT_FLAGS.items()):
        texts["rating"] = [str(REJECTED)]
    return build_metadata(texts)


def _parse_properties(packet: bytes) -> Element:
    """Return an element with every property as a child, including those that RDF writes as attributes."""
    try:
        root = ElementTree.fromstring(packet if b"\0" in packet[:4] else packet[: packet.rfind(b">") + 1].lstrip())
    except (ParseError, LookupError) as error:
        raise ValueError(error) from error
    for element in list(root.iter()):
        for name, value in element.attrib.items():
            if not name.startswith((RDF, "{http://www.w3.org/XML/")):
                element.append(child := Element(name))
                child.text = value
    properties = Element("described")
    for rdf in root.iter(RDF + "RDF"):
        properties.extend(rdf.findall("*/*"))  # Children of rdf:Description or of a typed node like cc:Work.
    return properties


def _iter_texts(element: Element | None) -> Iterator[str]:
    """Yield a property's value, or its list items with the default language first."""
    if element is not None:
        items = sorted(element.iter(RDF + "li"), key=lambda item: "x-default" not in item.attrib.values())
        yield from filter(None, (item.get(RDF + "resource", item.text or "").strip() for item in items or [element]))


def _read_location(locations: Element | None) -> list[str]:
    """Return the city, state and country of the first of `locations`."""
    if locations is None or (first := locations.find(f".//{RDF}li")) is None:
        return []
    names = ("City", "ProvinceState", "CountryName")
    return [text for name in names for text in _iter_texts(first.find(f".//{IPTC}{name}"))]
