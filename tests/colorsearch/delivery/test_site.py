"""Site branding, and metadata for link previews and search engines."""

import io
import json
import re
from xml.etree import ElementTree

from colorsearch.delivery.views import site
from colorsearch.library import edits
from colorsearch.library.models import Album, Photo
from colorsearch.products.models import Product
from tests.helpers.delivery import SITE_SETTINGS_URL, configure_site, read_image
from tests.helpers.images import encode_image, make_stripes


def test_the_name_logo_contact_and_terms_are_set_in_the_admin(client, staff_client):
    assert staff_client.get("/admin/delivery/sitesettings/").url == SITE_SETTINGS_URL
    assert "Colour search" in staff_client.get(SITE_SETTINGS_URL).text
    form_data = {"name": "Fish & <Chips>", "email": "desk@example.org", "terms": "<i>Ask first."}
    configure_site(staff_client, **form_data, new_logo=io.BytesIO(encode_image(make_stripes("navy", size=(1024, 256)))))
    configure_site(staff_client, **form_data)

    for page in (client.get("/"), client.get("/nowhere"), client.get("/admin/login/"), staff_client.get("/admin/")):
        assert "Fish &amp; &lt;Chips&gt;" in page.text and "Colour search" not in page.text
    about_page = client.get("/about").text
    assert "mailto:desk@example.org" in about_page and "&lt;i&gt;Ask first." in about_page
    assert read_image(client.get(re.search(r'src="(/logo\.png\?\w+)"', about_page)[1])).size == (512, 128)
    error_response = staff_client.post(
        SITE_SETTINGS_URL, form_data | {"full_size": "staff", "new_logo": io.BytesIO(b"text")}
    )
    assert "not a picture" in error_response.text
    configure_site(staff_client, remove_logo="on")
    assert client.get("/logo.png").status_code == 404 and "logo.svg" in client.get("/").text


def test_photo_page_has_json_ld_and_open_graph_metadata(library, client):
    title = '</script><b>"Dawn"'
    (photo,) = library.add_photos(
        make_stripes("red"), title=title, credit="Ana", license="CC BY 4.0", link="javascript:alert(1)"
    )

    page = client.get(f"/photos/{photo.id}?c=red").text

    data = json.loads(re.search(r'ld\+json">(.*?)</script>', page)[1])
    assert (data["name"], data["creditText"]) == (title, "Ana")
    assert data["license"] == "https://creativecommons.org/licenses/by/4.0/"
    assert data["acquireLicensePage"] == f"http://localhost/photos/{photo.id}"
    assert f'og:image" content="{data["contentUrl"]}"' in page and read_image(client.get(data["contentUrl"]))
    assert "<b>" not in page and 'href="javascript' not in page


def test_sitemap_lists_each_public_photo_and_album(library, client, monkeypatch):
    *public, hidden = library.add_photos(*map(make_stripes, ["red", "blue", "lime", "gold"]))
    monkeypatch.setattr(site, "IDS_PER_SITEMAP", public[1].id)
    edits.update_fields([hidden.id], published=False)
    public_album, private_album, hidden_photo_album = (
        Album.objects.create(title="Trip", published=flag) for flag in (True, False, True)
    )
    public_album.photos.add(public[0], hidden)
    private_album.photos.add(public[0])
    hidden_photo_album.photos.add(hidden)

    def read_sitemap_urls(url):
        return [node.text for node in ElementTree.fromstring(client.get(url).content).findall("*/{*}loc")]

    index_url = client.get("/robots.txt").text.partition("Sitemap: ")[2].strip()
    paths = [
        url.removeprefix("http://localhost") for part in read_sitemap_urls(index_url) for url in read_sitemap_urls(part)
    ]

    assert paths == ["/", "/about", f"/albums/{public_album.id}", *(f"/photos/{photo.id}" for photo in public)]
    assert re.findall(r'href="/albums/(\d+)"', client.get("/albums").text) == [str(public_album.id)]
    assert re.findall(r'href="/photos/(\d+)"', client.get(paths[2]).text) == [str(public[0].id)]
    assert {client.get(f"/albums/{album.id}").status_code for album in (private_album, hidden_photo_album)} == {404}


def test_irrelevant_features_are_hidden_from_visitors(library, client, staff_client):
    (photo,) = library.add_photos(make_stripes("red"))
    Photo.objects.update(memorability=0.5)
    for path, text in {f"/photos/{photo.id}": "Memorability", "/": "Most memorable"}.items():
        assert text not in client.get(path).text and text in staff_client.get(path).text
    assert "mode=product" not in client.get("/").text and 'href="/albums"' not in client.get("/").text

    Product.objects.create(name="Soap")
    Album.objects.create(title="Trip", published=True).photos.add(photo)
    assert "mode=product" in client.get("/").text and 'href="/albums"' in client.get("/").text
