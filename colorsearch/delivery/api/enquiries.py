"""The endpoint that stores an enquiry for staff to read in the admin."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field, field_validator

from colorsearch.core.rate_limit import enforce_rate_limit
from colorsearch.core.responses import build_responses
from colorsearch.delivery import rate_limits
from colorsearch.delivery.access import PhotoAccess
from colorsearch.delivery.api.bodies import Message, Name, PhotoIds, StrictBody, require_json
from colorsearch.delivery.api.downloads import Secret
from colorsearch.delivery.models import Enquiry

router = Router()
router.add_decorator(require_json, mode="view")


class NewEnquiry(StrictBody):
    name: Name
    email: str = Field(max_length=254)
    message: Message
    photos: PhotoIds = []
    link: Secret = ""

    @field_validator("email")
    @classmethod
    def _check_email(cls, text: str) -> str:
        address = text.strip()
        try:
            validate_email(address if address.isprintable() else "")
        except ValidationError:
            raise ValueError("Give an address that we can answer, such as name@example.org.") from None
        return address


@router.post("/enquiries", response=build_responses(None) | {204: None})
def send_enquiry(request: HttpRequest, body: NewEnquiry) -> HttpResponse:
    """Ask the site's owner about some photos."""
    access = PhotoAccess.from_request(request, body.link)
    enforce_rate_limit(request, rate_limits.ENQUIRIES)
    fields = body.model_dump(include={"name", "email", "message"})
    Enquiry.objects.create(**fields, photos=access.filter_ids(body.photos), link=access.link)
    return HttpResponse(status=204)
