"""Models for site settings, custom licences, lightboxes, client links, downloads and enquiries."""

import secrets

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse
from django.utils import timezone

from colorsearch.library import licenses
from colorsearch.library.models import Photo

MAX_PHOTOS = 200  # In a lightbox, a zip or an enquiry.


class SiteSettings(models.Model):
    """Site-wide settings. The table has at most one row."""

    class FullSize(models.TextChoices):
        STAFF = "staff", "Staff, and client links that grant it"
        OPEN = "open", "Everyone, for photos with an open licence"
        EVERYONE = "everyone", "Everyone"

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    name = models.CharField(max_length=60, default="Colour search")
    logo = models.BinaryField(default=b"")  # A small PNG.
    logo_version = models.CharField(max_length=12, blank=True, editable=False)  # Empty without a logo.
    email = models.EmailField("contact email", blank=True, help_text="Shown to everyone.")
    contact = models.TextField(blank=True, max_length=2000, help_text="Who you are, an address, a telephone number.")
    terms = models.TextField("terms of use", blank=True, max_length=100_000, help_text="Linked beside Download.")
    full_size = models.CharField(
        "who may download full size",
        max_length=8,
        choices=FullSize,
        default=FullSize.STAFF,
        help_text="Others get up to 1,600 px. Open licences are Creative Commons, public domain, and any of your own "
        "that you mark so. Only staff ever get the original file.",
    )
    watermark = models.BooleanField(
        default=False,
        help_text="Write the site's name across previews and downloads for whoever may not have full size.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "site settings"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def get_current(cls) -> SiteSettings:
        return cls.objects.defer("logo").first() or cls()

    @property
    def logo_url(self) -> str:
        return self.logo_version and f"{reverse('logo')}?{self.logo_version}"


class License(models.Model):
    name = models.CharField(
        max_length=200, help_text="It applies to every photo whose licence is this text, in upper or lower case."
    )
    terms = models.TextField(
        blank=True, max_length=2000, help_text="Shown beside Download and written into the file: “Editorial use only”."
    )
    url = models.URLField("address of the full text", max_length=500, blank=True)
    commercial = models.BooleanField("allows commercial use", default=False)
    modify = models.BooleanField("allows changes", default=False)
    open = models.BooleanField(
        "counts as open", default=False, help_text="For when the site's settings give full size for open licences."
    )

    class Meta:
        ordering = ["name"]
        verbose_name = "licence"

    def __str__(self) -> str:
        return self.name

    @property
    def code(self) -> str:
        """The `license_code` of the photos that have this licence."""
        return f"own-{self.id}"

    def to_filter_license(self) -> licenses.LicenseDefinition:
        groups = tuple(group for group in ("commercial", "modify") if getattr(self, group))
        return licenses.LicenseDefinition(self.code, self.name, groups)

    def is_named(self, text: str) -> bool:
        return self.to_filter_license().has_name(text)

    def clean(self) -> None:
        if licenses.parse_code(self.name) in licenses.OPEN_CODES:
            raise ValidationError({"name": "This is a public licence, which the filters know already."})
        if any(other.is_named(self.name) for other in License.objects.exclude(id=self.id)):
            raise ValidationError({"name": "A licence with this name exists."})


class Lightbox(models.Model):
    """An ordered collection of photos, owned by `user` or else by the visitor with a matching cookie."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    visitor = models.CharField(max_length=64, blank=True, db_index=True)  # The cookie's hash.
    name = models.CharField(max_length=100)
    note = models.TextField(blank=True)
    changed_at = models.DateTimeField(auto_now=True, db_index=True)

    class Meta:
        ordering = ["-changed_at"]
        verbose_name_plural = "lightboxes"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("lightbox", args=[self.id])


class LightboxItem(models.Model):
    """A photo in a lightbox. While the photo is unpublished, the row is retained but not shown or counted."""

    lightbox = models.ForeignKey(Lightbox, models.CASCADE, related_name="items", db_index=False)
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="lightbox_items")
    position = models.IntegerField()
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["position", "id"]
        constraints = [models.UniqueConstraint(fields=["lightbox", "photo"], name="once_in_a_lightbox")]


def generate_secret() -> str:
    return secrets.token_hex(16)  # No punctuation, which chat programs may strip from the end of a URL.


class ClientLinkQuerySet(models.QuerySet["ClientLink"]):
    def filter_active(self) -> ClientLinkQuerySet:
        return self.filter(revoked=False, enabled=True, expires_at__gt=timezone.now(), lightbox__isnull=False)


class ClientLink(models.Model):
    """A secret URL for a lightbox. The row survives the lightbox's deletion, to retain the download history."""

    lightbox = models.ForeignKey(Lightbox, models.SET_NULL, null=True, related_name="links", editable=False)
    client = models.CharField(max_length=100, help_text="Who it is for. Only staff see this.")
    secret = models.CharField(max_length=32, unique=True, default=generate_secret, editable=False)
    full_size = models.BooleanField("grants full size", default=False)
    unpublished = models.BooleanField("includes unpublished photos", default=False)
    created_at = models.DateTimeField("created", auto_now_add=True)
    expires_at = models.DateTimeField("expires")
    revoked = models.BooleanField(default=False, editable=False)
    enabled = models.BooleanField(default=True, editable=False)  # False after a restore, until staff enable it.

    objects = ClientLinkQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.client

    def get_absolute_url(self) -> str:
        return reverse("client-link", args=[self.secret])


class Download(models.Model):
    """One file that was sent through a client link."""

    link = models.ForeignKey(ClientLink, models.CASCADE, related_name="downloads", verbose_name="client link")
    photo = models.ForeignKey(Photo, models.SET_NULL, null=True, related_name="+")
    filename = models.TextField("file")
    full_size = models.BooleanField()
    sent_at = models.DateTimeField("sent", auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = "client download"

    def __str__(self) -> str:
        return self.filename


class Enquiry(models.Model):
    name = models.CharField(max_length=100)
    email = models.EmailField()
    message = models.TextField()
    photos = models.JSONField(default=list)  # Photo IDs, in order.
    link = models.ForeignKey(ClientLink, models.SET_NULL, null=True, verbose_name="client link")
    sent_at = models.DateTimeField("sent", auto_now_add=True)
    answered = models.BooleanField(default=False)

    class Meta:
        ordering = ["answered", "-id"]
        verbose_name_plural = "enquiries"

    def __str__(self) -> str:
        return f"Enquiry from {self.name}"
