"""The URL patterns of the delivery app."""

from django.urls import path, re_path

from colorsearch.delivery.views import albums, lightboxes, photo, site

ID = r"(?P<id>[0-9]{1,9})"
RENDITION = r"(?P<size>preview|thumbnail)/(?P<rendition>[0-9a-z.-]+)"

urlpatterns = [
    re_path(rf"^photos/{ID}$", photo.show_photo, name="photo"),
    re_path(rf"^photos/{ID}/{RENDITION}$", photo.serve_rendition, name="rendition"),
    re_path(rf"^photos/{ID}/original$", photo.serve_original, name="original"),
    path("albums", albums.list_albums, name="albums"),
    re_path(rf"^albums/{ID}$", albums.show_album, name="album"),
    path("lightbox", lightboxes.show_selection, name="selection"),
    path("lightboxes", lightboxes.redirect_to_latest, name="latest-lightbox"),
    re_path(rf"^lightboxes/{ID}$", lightboxes.show_lightbox, name="lightbox"),
    path("shared/<slug:secret>", lightboxes.show_client_link, name="client-link"),
    path("about", site.show_about, name="about"),
    path("logo.png", site.serve_logo, name="logo"),
    path("robots.txt", site.serve_robots, name="robots"),
    path("sitemap.xml", site.serve_sitemap_index, name="sitemap"),
    path("sitemap-pages.xml", site.serve_page_sitemap, name="sitemap-pages"),
    re_path(r"^sitemap-(?P<part>[0-9]{1,5}).xml$", site.serve_photo_sitemap, name="sitemap-photos"),
]
