"""The user and group admin, restricted to the assignable permissions."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User

from colorsearch.library.groups import get_assignable_permissions


class AssignablePermissionsMixin(admin.ModelAdmin):
    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **options: Any) -> Any:
        if db_field.name.endswith("permissions"):
            options["queryset"] = get_assignable_permissions()
        return super().formfield_for_manytomany(db_field, request, **options)


class UserAdmin(AssignablePermissionsMixin, auth_admin.UserAdmin):
    pass


class GroupAdmin(AssignablePermissionsMixin, auth_admin.GroupAdmin):
    pass


admin.site.unregister([User, Group])
admin.site.register(User, UserAdmin)
admin.site.register(Group, GroupAdmin)
