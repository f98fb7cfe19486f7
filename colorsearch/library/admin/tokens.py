"""The API token admin. Staff create their own tokens; only a superuser sees and revokes those of others."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from colorsearch.library.models import Token


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin):
    list_display = ["name", "user", "created_at", "enabled"]
    actions = ["enable_tokens"]

    @admin.action(description="Enable selected tokens", permissions=["add"])
    def enable_tokens(self, request: HttpRequest, tokens: QuerySet) -> None:
        self.message_user(request, f"Tokens enabled: {tokens.filter(enabled=False).update(enabled=True)}.")

    def get_fields(self, request: Any, obj: Token | None = None) -> Any:
        return ["name", "user"] if request.user.is_superuser else ["name"]

    def get_form(self, request: Any, *arguments: Any, **options: Any) -> Any:
        class UniqueNameForm(forms.ModelForm):
            def clean(self) -> None:
                """Reject a duplicate name, so that resubmitting the form creates no second token."""
                user = self.cleaned_data.get("user", request.user)
                if Token.objects.filter(user=user, name=self.cleaned_data.get("name")).exists():
                    self.add_error("name", "A token with this name exists. Its secret cannot be shown again.")

        options["form"] = UniqueNameForm
        return super().get_form(request, *arguments, **options)

    def get_changeform_initial_data(self, request: Any) -> dict:
        return {"user": request.user.id}

    def get_queryset(self, request: Any) -> QuerySet:
        return Token.objects.all() if request.user.is_superuser else Token.objects.filter(user=request.user)

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        obj.user_id = obj.user_id or request.user.id
        obj.secret = obj.issue_secret()

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """Show the secret on its own page. As a Django message it would pass through a cookie."""
        context = self.admin_site.each_context(request) | {"title": f"Token “{obj}”", "opts": self.opts}
        return TemplateResponse(request, "admin/library/token_issued.html", context | {"secret": obj.secret})
