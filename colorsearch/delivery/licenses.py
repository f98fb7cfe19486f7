"""The site owner's custom licences, and the usage restrictions of photos."""

from typing import Any

from django.db.models import QuerySet

from colorsearch.delivery.models import License
from colorsearch.library import catalog, edits, licenses
from colorsearch.library.db_utils import fetch_ids
from colorsearch.library.models import Photo
from colorsearch.search.serializers import serialize_photos

CREATIVE_COMMONS_TERMS = {
    "by": "Give credit.",
    "nc": "No commercial use.",
    "nd": "Do not share changed versions.",
    "sa": "Share changed versions under the same licence.",
}


def list_custom_licenses() -> list[licenses.LicenseDefinition]:
    return [license.to_filter_license() for license in License.objects.all()]


def serialize_with_rights(photos: QuerySet) -> list[dict]:
    """Serialize `photos` with `restrictions`, a list of texts. A custom licence adds its terms and URL."""
    custom_licenses, results = list(License.objects.all()), serialize_photos(photos)
    for photo in results:
        if custom := next((license for license in custom_licenses if license.is_named(photo["license"])), None):
            photo["license_url"] = custom.url or photo["license_url"]
            photo["usage_terms"] = "\n".join(filter(None, dict.fromkeys([custom.terms, photo["usage_terms"]])))
        family, *terms = licenses.parse_code(photo["license"]).split("-")
        conditions = " ".join(CREATIVE_COMMONS_TERMS[term] for term in terms) if family == "cc" else ""
        texts = dict.fromkeys(photo[field] for field in ("usage_terms", "instructions", "releases"))
        photo["restrictions"] = list(filter(None, [conditions, *texts]))
    return results


def sync_licensed_photos(instance: License, **_: Any) -> None:
    """Apply a renaming of `instance` to its photos, and attach the photos that already have its name."""
    names = [name for name in Photo.objects.values_list("license", flat=True).distinct() if instance.is_named(name)]
    renamed = Photo.objects.filter(license_code=instance.code).exclude(license__in=names)
    edits.update_fields(fetch_ids(renamed).tolist(), license=instance.name)
    catalog.refresh_photos(
        fetch_ids(Photo.objects.filter(license__in=names).exclude(license_code=instance.code)).tolist()
    )


def refresh_licensed_photos(instance: License, **_: Any) -> None:
    catalog.refresh_photos(fetch_ids(Photo.objects.filter(license_code=instance.code)).tolist())
