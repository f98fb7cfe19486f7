"""Template variables about the site. Each is evaluated lazily, at most once per render."""

from functools import cache

from django.http import HttpRequest

from colorsearch.delivery.models import Enquiry, SiteSettings
from colorsearch.delivery.views.albums import get_visible_albums


def get_site_context(request: HttpRequest) -> dict:
    lookups = {
        "site_settings": SiteSettings.get_current,
        "has_albums": lambda: get_visible_albums().exists(),
        "shows_memorability": lambda: request.user.is_staff,
        "new_enquiries": lambda: Enquiry.objects.filter(answered=False).count(),
    }
    return {name: cache(lookup) for name, lookup in lookups.items()}
