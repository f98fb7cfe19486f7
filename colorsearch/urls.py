"""The root URL configuration."""

from django.contrib import admin
from django.urls import include, path, re_path

from colorsearch.api import api
from colorsearch.products.views import serve_reference
from colorsearch.search.views import render_search_page
from colorsearch.server.metrics import serve_metrics

admin.autodiscover()

urlpatterns = [
    path("", render_search_page, name="search"),
    path("", include("colorsearch.delivery.urls")),
    path("api/v1/", api.urls),
    re_path(r"^products/references/(?P<id>[0-9]{1,9})$", serve_reference, name="reference"),
    path("metrics", serve_metrics, name="metrics"),
    path("admin/", admin.site.urls),
]
