"""Reading and writing CSV files: dialects, encodings and errors."""

import pytest

from colorsearch.imports.metadata.csv_io import InvalidCsvError, iter_csv_lines, read_rows

COLUMNS = {"path": ["file name"], "title": [], "tags": ["keywords"]}
CANONICAL_CSV = 'path,title,tags\na.jpg,"Café, Zoë’s",sea;sky\nb.jpg,Barn,red;old;farm\n'


def read_cells(content):
    return [row.cells for row in read_rows(content, COLUMNS, ["path"], lambda warning: None)]


@pytest.mark.parametrize(
    "content",
    [
        *(CANONICAL_CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CANONICAL_CSV.replace("\n", "\r\n").encode(),
        CANONICAL_CSV.replace("\n", "\r").encode(),
        CANONICAL_CSV.replace("é", "e\u0301").encode(),
        f"Export of 2 May\n\n{CANONICAL_CSV},,\n\n{CANONICAL_CSV.splitlines()[0]}".encode(),
        'sep=;\nKeywords ;Size;FILE_NAME;Title;\n"sea;sky";1;a.jpg;Café, Zoë’s;\n"red;old;farm";; b.jpg ;Barn'.encode(),
        "path\ttitle\ttags\na.jpg\tCafé, Zoë’s\tsea;sky\nb.jpg\tBarn\tred;old;farm\n".encode("utf-16"),
    ],
)
def test_encodings_and_dialects_parse_like_the_canonical_csv(content):
    assert read_cells(content) == [
        {"path": "a.jpg", "title": "Café, Zoë’s", "tags": "sea;sky"},
        {"path": "b.jpg", "title": "Barn", "tags": "red;old;farm"},
    ]


@pytest.mark.parametrize("title", ["Bië Nümü", "仇槐殆渴", "Привет", "👨‍🎨 ✅", "ñ", "5 ℃ № 4"])
def test_utf8_is_not_detected_as_another_encoding(title):
    assert read_cells(f"path,title\na.jpg,{title}".encode()) == [{"path": "a.jpg", "title": title}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("title", ["€5 – ½ ×2 ±3°", "“Été” © ® ™", "£5 • §2 • ¼ … ‰", "€€€ ©®™ °°"])
def test_short_file_with_many_symbols_is_decoded(title, encoding):
    assert read_cells(f"path,title\na.jpg,{title}".encode(encoding)) == [{"path": "a.jpg", "title": title}]


@pytest.mark.parametrize(
    ("title", "encoding", "line_ending", "assumed_encoding", "expected_quote"),
    [
        ("Café à Zürich", "cp1252", "\r\n", "Windows-1252", "'Café à Zürich'"),
        ("Café à Zürich", "mac_roman", "\r", "Mac Roman", "'Café à Zürich'"),
        ("Café à Zürich", "mac_roman", "\n", "Windows-1252", "'CafŽ ˆ ZŸrich'"),
        ("Crème", "mac_roman", "\n", "Windows-1252", r"'Cr\x8fme'"),
        ("Сарай", "cp1251", "\n", "Windows-1252", "'Ñàðàé'"),
    ],
)
def test_an_assumed_encoding_is_reported_once(title, encoding, line_ending, assumed_encoding, expected_quote):
    lines, warnings = ["path,title,other", "a.jpg,Barn,§", f"b.jpg,{title}"], []

    read_rows(line_ending.join([*lines, lines[-1]]).encode(encoding), COLUMNS, ["path"], warnings.append)

    (warning,) = warnings
    assert f"{assumed_encoding}. Line 3 then reads {expected_quote}." in warning


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_needs_no_warning(encoding):
    (row,) = read_rows('"path",title\na.jpg,Café 한글'.encode(encoding), COLUMNS, ["path"], pytest.fail)

    assert row.cells == {"path": "a.jpg", "title": "Café 한글"}


def test_rows_have_their_line_number():
    rows = read_rows(b'Title\npath,title\na,"two\nlines"\n\nb,c', COLUMNS, ["path"], pytest.fail)

    assert [row.line for row in rows] == [3, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "column path"),
        (b"title\nBarn", "column path"),
        (b"path,title\na.jpg,Sea, at dusk", "Line 2 has more cells"),
        (b'path,title\na.jpg,"Sea\nb.jpg,Barn\n', "Line 2 opens a quote"),
        (b"PK\3\4", "workbook"),
        (CANONICAL_CSV.encode("utf-16")[:-1], "UTF-16 is invalid"),
    ],
)
def test_invalid_or_ambiguous_csv_is_rejected(content, message):
    with pytest.raises(InvalidCsvError, match=message):
        read_cells(content)


def test_written_cells_escape_formulas():
    assert "".join(iter_csv_lines([["=1+1", " @a", "a-b", 3]])) == "\ufeff'=1+1,' @a,a-b,3\r\n"
