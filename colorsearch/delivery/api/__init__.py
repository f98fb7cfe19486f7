"""The endpoints for downloads, lightboxes, client links and enquiries."""

from django.views.decorators.cache import never_cache
from ninja import Router

from colorsearch.delivery.api import downloads, enquiries, lightboxes

router = Router(tags=["delivery"])
router.add_decorator(never_cache, mode="view")  # Responses depend on the user and on revocable access.
for module in (downloads, lightboxes, enquiries):
    router.add_router("", module.router)
