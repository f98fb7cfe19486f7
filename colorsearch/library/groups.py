"""The assignable permissions, and the default user groups."""

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q, QuerySet

CONTRIBUTOR = Q(codename__in=["add_photo", "add_token", "view_token", "delete_token"])
OWNER_ONLY = Q(content_type__app_label="auth") | Q(content_type__model="sitesettings")
UNUSED_CODENAMES = ["add_import", "change_token"]


def get_assignable_permissions() -> QuerySet:
    """Return the permissions of the models that have admin pages. The other models are internal."""
    admin.autodiscover()
    pages = [admin.site.get_model_admin(model) for model in apps.get_models() if admin.site.is_registered(model)]
    models = [page.model for page in pages] + [inline.model for page in pages for inline in page.inlines]
    content_types = ContentType.objects.get_for_models(*models, for_concrete_models=False).values()
    permissions = Permission.objects.filter(content_type__in=content_types).exclude(codename__in=UNUSED_CODENAMES)
    return permissions.select_related("content_type")


def create_groups() -> None:
    """Create the Contributor and Editor groups. An existing group keeps its permissions."""
    for name, permissions in (("Contributor", CONTRIBUTOR), ("Editor", ~OWNER_ONLY)):
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            group.permissions.set(get_assignable_permissions().filter(permissions))
