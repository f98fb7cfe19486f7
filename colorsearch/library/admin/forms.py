"""The admin's forms for photos."""

import re
from functools import partial
from typing import Any

from django import forms
from django.core.validators import URLValidator
from django.db import models
from django.utils.html import format_html, format_html_join

from colorsearch.library import edits
from colorsearch.library.fields import FIELDS
from colorsearch.library.licenses import get_custom_licenses
from colorsearch.library.models import Album, Photo
from extraction.metadata import REJECTED, clean_line, clean_tags

LINE_INPUT = forms.TextInput(attrs={"class": "vLargeTextField"})
TAG_REGEX = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=[,;\n]|$)|([^,;\n]+)')
_build_line_field = partial(forms.CharField, max_length=2000, required=False, widget=LINE_INPUT)
ROTATIONS = [(0, "As in the file"), (90, "Turned right"), (180, "Upside down"), (270, "Turned left")]
RATINGS = [("", "None"), (REJECTED, "Rejected"), (0, "No stars"), *((stars, "★" * stars) for stars in range(1, 6))]


class TagsField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        help_text = "Separated by commas. Put a tag that has a comma in double quotes."
        super().__init__(widget=LINE_INPUT, required=False, help_text=help_text, **options)

    def prepare_value(self, value: Any) -> str:
        if not isinstance(value, list):
            return value
        return ", ".join('"{}"'.format(tag.replace('"', '""')) if re.search('[,;]|^"', tag) else tag for tag in value)

    def clean(self, value: Any) -> list[str]:
        return list(clean_tags(quoted.replace('""', '"') or plain for quoted, plain in TAG_REGEX.findall(value or "")))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.clean(self.prepare_value(initial)) != self.clean(data)


class LicenseInput(forms.TextInput):
    """A text input that suggests the site's custom licences."""

    def __init__(self, attrs: dict | None = None) -> None:
        super().__init__(LINE_INPUT.attrs | {"list": "licenses"})

    def render(self, *arguments: Any, **options: Any) -> Any:
        names = format_html_join("", '<option value="{}">', ([custom.name] for custom in get_custom_licenses()))
        return format_html('{}<datalist id="licenses">{}</datalist>', super().render(*arguments, **options), names)


def _build_url_field(label: str) -> forms.URLField:
    validator = URLValidator(["http", "https"], message="Give a web address that starts with http:// or https://.")
    return forms.URLField(label=label, max_length=500, required=False, widget=LINE_INPUT, validators=[validator])


class PhotoForm(forms.ModelForm):
    """Saves only the fields that differ from the page as it was rendered, so that concurrent edits are preserved."""

    tags = TagsField()
    albums = forms.ModelMultipleChoiceField(Album.objects.order_by("title"), required=False)
    turn = forms.TypedChoiceField(label="Rotation", choices=ROTATIONS, coerce=int, required=False, empty_value=0)  # type: ignore[arg-type]
    rating = forms.TypedChoiceField(choices=RATINGS, coerce=int, required=False, empty_value=None)
    link, license_url = _build_url_field("Link"), _build_url_field("Licence's address")

    class Meta:
        model = Photo
        fields = ["published", *FIELDS]
        widgets = {
            name: forms.Textarea({"class": "vLargeTextField", "rows": 3}) if use.multiline else LINE_INPUT
            for name, use in FIELDS.items()
            if isinstance(Photo._meta.get_field(name), models.TextField)
        } | {"license": LicenseInput}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial.update(albums=list(self.instance.albums.all()), turn=self.instance.rotation)
        for field in self.fields.values():
            field.show_hidden_initial = True
        if self.is_bound:
            # After an error, Django keeps the initial value only if this key exists. A date's key has a suffix.
            self.data = self.data.copy()  # type: ignore[attr-defined]
            for name in self.fields.keys() & {"taken_at"}:
                self.data[self[name].html_initial_name] = ""  # type: ignore[index]
            for name in self.fields.keys() & {"albums"}:  # With no albums, it has no key either.
                self.data.setlist(self[name].html_initial_name, self._get_initial_values(name) or [""])  # type: ignore[attr-defined]

    def save_changes(self) -> None:
        photo_ids = [self.instance.id]
        changes = {"rotation" if name == "turn" else name: self.cleaned_data[name] for name in self.changed_data}
        tags, albums = changes.pop("tags", None), changes.pop("albums", None)
        edits.update_fields(photo_ids, **changes)  # First, as every writer locks the photo before the changelog.
        if tags is not None:
            old_tags = self.fields["tags"].clean("".join(self._get_initial_values("tags")))
            edits.replace_tags(photo_ids, old_tags, tags)
        if albums is not None:
            old_ids = {int(value) for value in self._get_initial_values("albums") if value.isdecimal()}
            new_ids = {album.id for album in albums}
            for album in old_ids - new_ids:
                edits.remove_from_album(photo_ids, album)
            for album in new_ids - old_ids:
                edits.add_to_album(photo_ids, album)

    def _get_initial_values(self, name: str) -> list[str]:
        return self.data.getlist(self[name].html_initial_name)  # type: ignore[attr-defined]


class TaggingForm(forms.Form):
    add = TagsField(label="Add tags")
    remove = TagsField(label="Remove tags")


class AlbumChoiceForm(forms.Form):
    album = forms.ModelChoiceField(Album.objects.order_by("title"))

    def clean_album(self) -> int:
        return self.cleaned_data["album"].id


class RightsForm(forms.Form):
    credit = _build_line_field()
    license = _build_line_field(label="Licence", widget=LicenseInput)
    license_url = _build_url_field("Licence's address")
    usage_terms = _build_line_field(help_text="An empty field changes nothing.")

    def clean(self) -> dict[str, Any]:
        values = {name: clean_line(value) for name, value in self.cleaned_data.items() if value}
        if not values and not self.errors:
            raise forms.ValidationError("Fill in at least one field.")
        return values
