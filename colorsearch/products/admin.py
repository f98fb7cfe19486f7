"""The admin pages for products, their reference images and bulk loading."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import path
from django.utils.html import format_html

from colorsearch.library import edits
from colorsearch.products import references
from colorsearch.products.forms import ProductForm, ProductLoadForm
from colorsearch.products.list_parser import ProductListError
from colorsearch.products.models import Product, Reference

LOADING_PERMISSIONS = ["products.add_product", "products.change_product", "products.add_reference"]


def _render_thumbnail(reference: Reference) -> str:
    return format_html('<img class="reference" src="{}" alt="" loading="lazy">', reference.url)


class ReferenceInline(admin.TabularInline):
    model = Reference
    fields = ["picture", "get_filename", "get_state", "shown"]
    readonly_fields = ["picture", "get_filename", "get_state"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # `ProductForm` accepts several images at once.

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("photo").prefetch_related("photo__jobs")

    def picture(self, reference: Reference) -> str:
        return _render_thumbnail(reference)

    @admin.display(description="File")
    def get_filename(self, reference: Reference) -> str:
        return reference.photo.filename

    @admin.display(description="State")
    def get_state(self, reference: Reference) -> str:
        state, error = edits.get_indexing_state(reference.photo)
        return {"indexed": "In use", "waiting": "Waiting to be indexed"}.get(state, f"Failed: {error}")


@admin.register(Product)
class ProductAdmin(admin.ModelAdmin):
    form = ProductForm
    inlines = [ReferenceInline]
    list_display = ["picture", "name", "code", "count_references"]
    list_display_links = ["name"]
    search_fields = ["name", "code"]

    class Media:
        css = {"all": ["products/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        products = super().get_queryset(request)
        visible = Q() if request.user.has_perm("products.view_reference") else Q(references__shown=True)
        cover_id = Min("references", filter=visible)
        return products.annotate(image_count=Count("references"), cover_id=cover_id).order_by("name")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Also require `delete_reference`, as Django checks permissions only for models that have an admin page."""
        objects, counts, missing_permissions, protected = super().get_deleted_objects(objs, request)
        can_delete = request.user.has_perm("products.delete_reference")
        if not can_delete and Reference.objects.filter(product__in=objs).exists():
            missing_permissions.add(str(Reference._meta.verbose_name))
        return objects, counts, missing_permissions, protected

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["name", "code", "link", *(["pictures"] if request.user.has_perm("products.add_reference") else [])]

    def picture(self, product: Any) -> str:
        return _render_thumbnail(Reference(photo_id=product.cover_id)) if product.cover_id else ""

    @admin.display(description="Reference pictures", ordering="image_count")
    def count_references(self, product: Any) -> int:
        return product.image_count

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if request.user.has_perm("products.add_reference"):
            for image in form.cleaned_data["pictures"]:
                reference, _ = references.add_image(form.instance, image, image.name)
                if warning := references.get_duplicate_warning(reference):
                    messages.warning(request, f"{image.name}: {warning}")

    def get_urls(self) -> list:
        return [
            path("load/", self.admin_site.admin_view(self.load_products), name="products_load"),
            *super().get_urls(),
        ]

    def load_products(self, request: HttpRequest) -> HttpResponse:
        if not request.user.has_perms(LOADING_PERMISSIONS):
            raise PermissionDenied
        form, report = (
            ProductLoadForm(request.POST, request.FILES) if request.method == "POST" else ProductLoadForm(),
            None,
        )
        if form.is_valid():
            try:
                report = form.save()
            except ProductListError as error:
                form.add_error(None, str(error))
        context = {"title": "Load products", "opts": self.opts, "form": form, "report": report}
        return TemplateResponse(request, "admin/products/load.html", self.admin_site.each_context(request) | context)
