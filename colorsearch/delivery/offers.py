"""The download options for one photo and user, as shown by the download dialog and the photo page."""

from django.urls import reverse
from pydantic import BaseModel, Field

from colorsearch.delivery.access import PhotoAccess
from colorsearch.delivery.files.images import compute_size
from colorsearch.library.models import Photo


class OfferedSize(BaseModel):
    label: str
    width: int
    height: int
    url: str


class DownloadOffer(BaseModel):
    name: str
    credit_line: str
    license: str
    license_url: str
    restrictions: list[str]
    sizes: list[OfferedSize] = Field(description="Largest first.")
    withheld: str = Field(description="The full size, such as `6000 × 4000`, if the caller may not have it.")
    watermarked: bool
    original_url: str = Field(description="Only for staff.")
    preview_url: str
    terms_url: str = Field(description="The site's own terms, if it has any.")


def build_offer(access: PhotoAccess, photo: Photo, photo_data: dict) -> dict:
    grant, url = access.get_grant(photo), f"/api/v1/photos/{photo.id}/download"
    is_full_size = grant.has_all_pixels(photo)
    largest, preview = compute_size(photo, grant.full_size), compute_size(photo, False)
    sizes = [{"label": "Full size" if is_full_size else "Preview", **largest._asdict(), "url": access.build_url(url)}]
    if preview != largest:
        sizes.append({"label": "Small", **preview._asdict(), "url": access.build_url(f"{url}?size=preview")})
    return {field: photo_data[field] for field in ("credit_line", "license", "license_url", "restrictions")} | {
        "name": str(photo),
        "sizes": sizes,
        "withheld": "" if is_full_size else f"{photo.width} × {photo.height}",
        "watermarked": bool(grant.watermark),
        "original_url": reverse("original", args=[photo.id]) if access.is_staff else "",
        "preview_url": access.build_url(photo_data["preview_url"]),
        "terms_url": reverse("about", fragment="terms") if access.site.terms else "",
    }
