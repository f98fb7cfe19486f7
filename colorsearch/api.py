"""The JSON API, under /api/v1."""

from django.conf import settings
from ninja import NinjaAPI, Swagger
from ninja.operation import Operation

from colorsearch.core.parameters import reject_unknown_parameters
from colorsearch.core.responses import JsonRenderer, register_error_handlers
from colorsearch.delivery.api import router as delivery_router
from colorsearch.library.api import edits
from colorsearch.products.api import router as products_router
from colorsearch.search.api import brief, colors, compact, searches


class LocalSwagger(Swagger):
    template_cdn = str(settings.NINJA / "templates" / Swagger.template)


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Return the view's name without its module, so that moving a module does not change the API."""
        return operation.view_func.__name__


api = Api(
    title="Colour search",
    version="1",
    description="Searching public photos needs no login. Changing the library needs a staff login or a token.",
    renderer=JsonRenderer(),
    docs=LocalSwagger(),
)
register_error_handlers(api)
reject_unknown_parameters(api)
# `edits.router` is the library's read-only router, with the write endpoints added.
for router in searches.router, brief.router, compact.router, edits.router, colors.router:
    api.add_router("", router)
api.add_router("", products_router)
api.add_router("", delivery_router)
