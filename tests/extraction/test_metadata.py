"""Reading XMP, IPTC, EXIF and Google Takeout metadata."""

import io
from datetime import datetime

import pytest
from PIL import ExifTags, Image

from extraction.metadata import Metadata, merge_metadata, read_metadata, read_takeout, read_xmp
from tests.helpers.synthetic_images import make_iptc_segment, make_xmp

XMP = """<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dc="http://purl.org/dc/elements/1.1/">
<rdf:Description xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:DateCreated="2020-05-06T07:08+02:00"/>
<rdf:Description>
<dc:title><rdf:Alt><rdf:li xml:lang="de">Scheune</rdf:li><rdf:li xml:lang="x-default">Barn</rdf:li></rdf:Alt></dc:title>
<dc:subject><rdf:Bag><rdf:li>red</rdf:li><rdf:li>Red</rdf:li><rdf:li/><rdf:li>old  farm</rdf:li></rdf:Bag></dc:subject>
<dc:creator><rdf:Seq><rdf:li>Zoë</rdf:li><rdf:li>Ann</rdf:li></rdf:Seq></dc:creator>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>\0""".encode()


def make_image_file(format="JPEG", **options):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, format, **options)
    return buffer


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF"])
def test_xmp_is_read_from_each_format(format):
    assert read_metadata(make_image_file(format, xmp=XMP)) == Metadata(
        title="Barn", tags=("red", "old farm"), credit="Zoë, Ann", taken_at=datetime(2020, 5, 6, 7, 8)
    )


def test_iptc_fields_can_mix_encodings():
    segment = make_iptc_segment(
        (5, "Café".encode()), (25, b"one"), (25, b"two; three"), (116, "© Zoë".encode("cp1252"))
    )

    assert read_metadata(make_image_file(extra=segment)) == Metadata(
        title="Café", tags=("one", "two", "three"), rights="© Zoë"
    )


def test_exif_is_read_without_the_default_camera_caption():
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "OLYMPUS DIGITAL CAMERA   "
    exif[ExifTags.Base.Artist] = "Zoë".encode()
    exif[ExifTags.Base.XPKeywords] = "sea;sky\0".encode("utf-16-le")
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2001:02:03 04:05:06"

    assert read_metadata(make_image_file(exif=exif)) == Metadata(
        credit="Zoë", tags=("sea", "sky"), taken_at=datetime(2001, 2, 3, 4, 5, 6)
    )


def test_xmp_takes_precedence_and_iptc_supplies_missing_fields():
    metadata = read_metadata(make_image_file(xmp=XMP, extra=make_iptc_segment((5, b"Old title"), (120, b"Caption"))))

    assert (metadata.title, metadata.description) == ("Barn", "Caption")


@pytest.mark.parametrize("packet", [XMP[:200], b'<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><a>&b;</a>', b"\xff"])
def test_corrupt_block_does_not_affect_other_blocks(packet):
    assert read_metadata(
        make_image_file(xmp=packet, exif=b"Exif\0\0junk", extra=make_iptc_segment((5, b"Kept")))
    ) == Metadata(title="Kept")


def test_non_image_file_has_no_metadata(tmp_path):
    assert read_metadata(io.BytesIO(b"text")) == read_metadata(tmp_path / "absent.jpg") == Metadata()


@pytest.mark.parametrize(
    ("packet", "tags"),
    [
        (
            make_xmp(dc_subject=["heron"], lr_hierarchicalSubject=["wildlife|wader|heron"]),
            ("heron", "wildlife", "wader"),
        ),
        (
            make_xmp(digiKam_TagsList=["Places/Norway", "_Digikam_Internal_Tags_/Color Label None"]),
            ("Places", "Norway"),
        ),
        (make_xmp(lr_hierarchicalSubject=["darktable|format|nef", "boats|yawl"]), ("boats", "yawl")),
        (make_xmp('<mwg:Keywords><rdf:Description mwg:Keyword="moss"/></mwg:Keywords>'), ("moss",)),
        (make_xmp(dc_subject=["quay, rope,gull"]), ("quay", "rope", "gull")),
        (
            make_xmp(dc_subject=["Washington, D.C.", "dome,flag", "1,000"]),
            ("Washington, D.C.", "dome", "flag", "1,000"),
        ),
        (make_xmp(dc_subject=["Washington, D.C.; dome"]), ("Washington, D.C.", "dome")),
        (make_xmp(dc_subject=["net, buoy, oar", "dock"]), ("net", "buoy", "oar", "dock")),
        (make_xmp(dc_subject=["AC/DC", "birds > gulls"]), ("AC/DC", "birds", "gulls")),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[0],
)
def test_hierarchies_and_joined_keywords_become_tags(packet, tags):
    assert read_xmp(packet).tags == tags


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Brücke", "utf-8"),
        ("Brücke", "cp1252"),
        ("ÿþ", "cp1252"),
        ("VOILÀ", "cp1252"),
        ("À€", "cp1252"),
        ("한국", "utf-8"),
        ("Šibenik", "cp1252"),
        ("Acme®", "cp1252"),
    ],
)
def test_iptc_is_utf8_or_windows_1252(text, encoding):
    assert read_metadata(make_image_file(extra=make_iptc_segment((5, text.encode(encoding))))).title == text


def test_cr_in_a_caption_does_not_select_mac_roman():
    assert (
        read_metadata(make_image_file(extra=make_iptc_segment((120, "Café\rZürich".encode("cp1252"))))).description
        == "Café\nZürich"
    )


def test_iptc_location_instructions_and_date_without_time_are_read():
    segment = make_iptc_segment(
        (40, b"Embargoed"), (55, b"19980621"), (90, b"Berlin"), (95, b"Berlin"), (101, b"Germany")
    )

    assert read_metadata(make_image_file(extra=segment)) == Metadata(
        instructions="Embargoed", place="Berlin, Germany", taken_at=datetime(1998, 6, 21)
    )


@pytest.mark.parametrize(
    ("xmp_date", "expected"),
    [
        *(
            (partial_date, datetime(2001, 2, 3, 4, 5, 6))
            for partial_date in ("2001", "2001-02", "2001-02-03", "2001-02-03T04:05")
        ),
        ("1975-08-09", datetime(1975, 8, 9)),
    ],
)
def test_partial_xmp_date_overrides_exif_only_if_it_differs(xmp_date, expected):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2001:02:03 04:05:06"

    assert read_metadata(make_image_file(exif=exif, xmp=make_xmp(photoshop_DateCreated=xmp_date))).taken_at == expected


def test_default_camera_caption_is_ignored_in_xmp_and_iptc():
    packet = make_xmp(dc_title="SONY DSC", dc_description=["OLYMPUS DIGITAL CAMERA   "])

    assert (
        read_metadata(make_image_file(xmp=packet, extra=make_iptc_segment((120, b"OLYMPUS DIGITAL CAMERA"))))
        == Metadata()
    )


def test_xmp_rights_releases_and_location_are_read():
    packet = make_xmp(
        '<cc:license rdf:resource="https://creativecommons.org/licenses/by/4.0/"/>',
        xmpRights_WebStatement="https://example.com/terms",
        xmpRights_UsageTerms=["Editorial use only"],
        photoshop_Instructions="No cropping",
        plus_ModelReleaseStatus="http://ns.useplus.org/ldf/vocab/MR-NON",
        plus_PropertyReleaseStatus="http://ns.useplus.org/ldf/vocab/PR-UPR",
        ext_LocationShown=['<rdf:Description ext:City="Tromsø" ext:CountryName="Norway"/>'],
    )

    assert read_xmp(packet) == Metadata(
        usage_terms="Editorial use only",
        instructions="No cropping",
        license_url="https://creativecommons.org/licenses/by/4.0/",
        releases="Model release: none. Property release: unlimited.",
        place="Tromsø, Norway",
    )


def test_license_is_read_from_a_legacy_cc_work_element():
    packet = make_xmp('<cc:license rdf:resource="https://example.com/by"/>').replace(b"rdf:Description", b"cc:Work")

    assert read_xmp(packet).license_url == "https://example.com/by"


def test_non_http_license_url_is_ignored():
    assert read_xmp(make_xmp(xmpRights_WebStatement="javascript:alert(1)")).license_url == ""


@pytest.mark.parametrize(
    ("properties", "rating"),
    [
        ({"xmp_Rating": "4"}, 4),
        ({"xmp_Rating": "0"}, 0),
        ({"xmp_Rating": "-1.0"}, -1),
        ({"xmp_Rating": "3", "xmpDM_pick": "-1"}, -1),
        ({"digiKam_PickLabel": "1"}, -1),
        ({"digiKam_PickLabel": "3"}, None),
        ({"xmp_Rating": "nan"}, None),
    ],
)
def test_ratings_and_each_applications_reject_flag_are_read(properties, rating):
    assert read_xmp(make_xmp(**properties)).rating == rating


def test_first_source_takes_precedence_even_with_rating_zero():
    assert merge_metadata(Metadata(rating=0), Metadata(title="Barn", rating=-1)) == Metadata(title="Barn", rating=0)


def test_takeout_description_time_and_locked_flag_are_read():
    record = b'{"title": "a.jpg", "description": "Fog", "photoTakenTime": {"timestamp": "1600000000"}}'

    assert read_takeout(record) == Metadata(description="Fog", taken_at=datetime(2020, 9, 13, 12, 26, 40))
    assert read_takeout(b'{"inLockedFolder": true}').rejected


@pytest.mark.parametrize("content", [b"", b"[]", b'{"description": 5}', b'{"photoTakenTime": {"timestamp": 1e99}}'])
def test_corrupt_sidecar_raises_value_error(content):
    for read in (read_takeout, read_xmp):
        with pytest.raises(ValueError):
            read(content)
