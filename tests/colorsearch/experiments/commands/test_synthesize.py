from click.testing import CliRunner

from colorsearch.cli import main
from colorsearch.indexing import verify
from tests.helpers.images import make_stripes


def test_synthesize_requires_confirmation_and_copies_only_public_photos(library, client):
    library.add_photos(make_stripes("teal", "coral"), title="Harbour", index="all")
    library.add_photos(make_stripes("red"), title="Secret", published=False, index="all")

    assert CliRunner().invoke(main, ["synthesize", "150"], input="n\n").exit_code == 1
    assert client.get("/api/v1/status").json()["photos"] == 1
    assert CliRunner().invoke(main, ["synthesize", "150", "--yes"]).exit_code == 0

    results = client.get("/api/v1/search/color?q=harbour&limit=200").json()["results"]
    assert client.get("/api/v1/status").json() == {"photos": 150, "pending": 0}
    assert len({str(result["palette"]) for result in results}) == 150
    assert client.get(results[-1]["thumbnail_url"]).status_code == 200
    assert not list(verify.check_indexes())


def test_synthesize_reports_an_empty_library(library):
    assert "no public photos" in CliRunner().invoke(main, ["synthesize", "10", "--yes"]).output
