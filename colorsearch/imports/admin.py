"""Admin views for imports: upload, progress and report."""

from pathlib import Path
from typing import Any

import pydantic
from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods

from colorsearch.imports import lifecycle, progress, report
from colorsearch.imports.metadata.csv_io import iter_csv_lines
from colorsearch.imports.models import Import, ImportPart
from colorsearch.imports.sources import exclusions
from colorsearch.imports.uploads import chunks, sessions
from colorsearch.library.permissions import PhotoPermissions

MAX_LISTED_FILES, MAX_LISTED_PARTS = 20, 6


class ImportForm(forms.Form):
    path = forms.CharField(label="A folder, zip or file on the server")
    publish = forms.BooleanField(required=False, initial=True, label="Publish the new photos")
    restore = forms.BooleanField(required=False, label="Restore photos that were deleted from the library")
    albums = forms.BooleanField(required=False, label="Make an album of each subfolder")

    def clean_path(self) -> Path:
        try:
            source_path = Path(self.cleaned_data["path"].strip("\"'")).expanduser()
            source_path.stat()
        except (OSError, RuntimeError) as error:
            raise forms.ValidationError(f"The server cannot read it: {getattr(error, 'strerror', error)}.") from error
        if not source_path.is_absolute():
            raise forms.ValidationError("Give the whole path, starting with /.")
        return source_path


@admin.register(Import)
class ImportAdmin(admin.ModelAdmin):
    list_display = ["title", "started_at", "user", "get_state"]
    list_select_related = ["user"]
    list_per_page = 25

    def get_urls(self) -> list:
        def build_route(pattern: str, view: Any, method: str, name: str) -> Any:
            admin_view = self.admin_site.admin_view(require_http_methods([method])(view))
            return path(pattern, admin_view, name=f"imports_import_{name}")

        return [
            build_route("parts/", self.register_uploads, "POST", "announce"),
            build_route("parts/<int:part_id>", self.receive_chunk, "PUT", "receive"),
            build_route("<int:id>/report.csv", self.download_report, "GET", "report"),
            build_route("<int:id>/cancel", self.cancel_import, "POST", "cancel"),
            build_route("<int:id>/retry", self.retry_import, "POST", "retry"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return lifecycle.get_user_imports(request.user)

    def has_add_permission(self, request: Any) -> bool:
        return request.user.has_perm("library.add_photo")

    def has_view_permission(self, request: HttpRequest, obj: Import | None = None) -> bool:
        return super().has_view_permission(request, obj) or self.has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Import | None = None) -> bool:
        return False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    @admin.display(description="State")
    def get_state(self, run: Import) -> str:
        states = set(run.parts.values_list("state", flat=True).distinct())
        order = (ImportPart.State.READING, ImportPart.State.WAITING, ImportPart.State.UPLOADING, *ImportPart.STOPPED)
        return next((str(state.label) for state in order if state in states), "Done")

    def add_view(self, request: Any, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        _require_permission(self.has_add_permission(request))
        form = ImportForm(request.POST or None, label_suffix="")
        if request.method == "POST":
            _require_permission(request.user.is_superuser)  # A path can name any file that the server can read.
            if form.is_valid():
                run = lifecycle.import_paths([form.cleaned_data.pop("path")], request.user, **form.cleaned_data)
                return redirect(_get_page_url(run.id))
        return self._render_page(request, {"form": form})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_permission(self.has_view_permission(request))
        run = get_object_or_404(self.get_queryset(request), id=object_id if object_id.isdecimal() else 0)
        stages = progress.get_pending_stages(run)  # Computed first: if no stage is unfinished, the report is final.
        open_parts = run.parts.filter(state__in=[*ImportPart.UNFINISHED, ImportPart.State.CANCELLED]).order_by(
            "state", "id"
        )
        context = {
            "run": run,
            "stages": stages,
            "sections": [
                (section, count, list(report.iter_files(run, section, MAX_LISTED_FILES)) if section.lists_files else [])
                for section, count in report.count_sections(run)
            ],
            "gaps": report.find_missing_parts(run),
            "open_parts": open_parts[:MAX_LISTED_PARTS],
            "more_parts": max(open_parts.count() - MAX_LISTED_PARTS, 0),
            "may_add": self.has_add_permission(request) and sessions.get_writable_imports(request.user).contains(run),
            "may_stop": lifecycle.get_user_imports(request.user, "change").contains(run),
            "can_cancel": run.parts.filter(state__in=ImportPart.UNFINISHED).exists(),
            "can_retry": lifecycle.can_retry(run),
        }
        return self._render_page(request, context)

    def register_uploads(self, request: HttpRequest) -> HttpResponse:
        _require_permission(self.has_add_permission(request))
        try:
            parts = sessions.register_uploads(sessions.UploadRequest.model_validate_json(request.body), request.user)
        except pydantic.ValidationError as error:
            first_error = error.errors()[0]
            return _build_error(f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}.")
        except sessions.UploadRejectedError as error:
            return _build_error(str(error))
        files = []
        for part in parts:
            received = part.received if part.state == ImportPart.State.UPLOADING else part.size
            files.append({"url": reverse("admin:imports_import_receive", args=[part.id]), "received": received})
        return JsonResponse({"import_id": parts[0].run_id, "url": _get_page_url(parts[0].run_id), "uploads": files})

    def receive_chunk(self, request: Any, part_id: int) -> HttpResponse:
        _require_permission(self.has_add_permission(request))
        if not sessions.get_writable_imports(request.user).filter(parts=part_id).exists():
            return _build_error("This import has been deleted, or is not yours. Start a new one.")
        try:
            offset, length = int(request.GET["offset"]), int(request.headers["Content-Length"])
            return JsonResponse({"received": sessions.append_chunk(part_id, offset, request, length)})
        except KeyError, ValueError:
            return _build_error("A chunk needs an `offset` and a Content-Length.")
        except sessions.UploadRejectedError as error:
            return _build_error(str(error))

    def download_report(self, request: HttpRequest, id: int) -> StreamingHttpResponse:
        _require_permission(self.has_view_permission(request))
        return StreamingHttpResponse(
            iter_csv_lines(report.iter_rows(get_object_or_404(self.get_queryset(request), id=id))),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="import-{id}.csv"'},
        )

    def cancel_import(self, request: HttpRequest, id: int) -> HttpResponse:
        lifecycle.cancel_import(get_object_or_404(lifecycle.get_user_imports(request.user, "change"), id=id))
        return redirect(_get_page_url(id))

    def retry_import(self, request: HttpRequest, id: int) -> HttpResponse:
        lifecycle.retry_import(get_object_or_404(lifecycle.get_user_imports(request.user, "change"), id=id))
        return redirect(_get_page_url(id))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Summarise the deletion. Django's default would list every log entry."""
        return [f"The report of {run} (its photos stay)" for run in objs], {"imports": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Import) -> None:
        self.delete_queryset(request, Import.objects.filter(id=obj.id))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        upload_ids = list(ImportPart.objects.filter(run__in=queryset, uploaded=True).values_list("id", flat=True))
        queryset.delete()
        chunks.delete_uploads(upload_ids)

    def _render_page(self, request: HttpRequest, context: dict) -> HttpResponse:
        context |= {"title": "Add photos", "opts": self.opts, "rights": PhotoPermissions.from_user(request.user)}
        context["skipping_rules"] = exclusions.serialize_rules()
        defaults = self.admin_site.each_context(request) | {"may_add": self.has_add_permission(request)}
        return TemplateResponse(request, "admin/imports/import/page.html", defaults | context)


def _get_page_url(run_id: int) -> str:
    return reverse("admin:imports_import_change", args=[run_id])


def _require_permission(is_permitted: bool) -> None:
    if not is_permitted:
        raise PermissionDenied


def _build_error(message: str) -> HttpResponse:
    return JsonResponse({"message": message}, status=400)
