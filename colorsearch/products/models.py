"""Models for products and their reference images."""

import unicodedata
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from colorsearch.library.models import Photo


def compute_key(name: str) -> str:
    """Return the case-insensitive key of `name`. It is computed in Python, as databases fold case differently."""
    return unicodedata.normalize("NFC", name.casefold())


class Product(models.Model):
    name = models.CharField(max_length=200)
    key = models.TextField(unique=True, blank=True, editable=False)  # Derived from `name`.
    code = models.CharField(max_length=100, blank=True, help_text="A barcode number or an article number.")
    link = models.URLField(max_length=500, blank=True, help_text="The product's own page.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        self.key = compute_key(self.name)
        super().save(*args, **options)

    def clean(self) -> None:
        if Product.objects.filter(key=compute_key(self.name)).exclude(id=self.id).exists():
            raise ValidationError("A product with this name exists.")


class Reference(models.Model):
    """A reference image. Its photo has kind REFERENCE: it gets jobs, renditions and backups but is not searched."""

    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="reference", editable=False)
    product = models.ForeignKey(Product, models.CASCADE, related_name="references")
    shown = models.BooleanField(
        "shown to visitors", default=True, help_text="A picture that is not shown still helps recognition."
    )

    class Meta:
        ordering = ["photo_id"]
        verbose_name = "reference picture"

    def __str__(self) -> str:
        return self.photo.filename if self.pk else "deleted"  # The admin log calls this after deletion.

    @property
    def url(self) -> str:
        return reverse("reference", args=[self.photo_id])
