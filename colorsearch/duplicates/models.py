"""The results of comparing each photo with the earlier ones."""

from django.db import models

from colorsearch.library.models import Photo


class Comparison(models.Model):
    """One photo's result. It is deleted with either photo, so a copy whose original is deleted is compared again."""

    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="+")
    rendition = models.CharField(max_length=40)  # At the time of comparison. It changes with the pixels.
    original = models.ForeignKey(Photo, models.CASCADE, null=True, related_name="+")
    overlap = models.FloatField(default=0)
    mirrored = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"The check of photo {self.pk} for near-duplicates"


class NearDuplicate(Comparison):
    """A proxy that gives the list of near-duplicates an admin page."""

    class Meta:
        proxy = True
        verbose_name = "near-duplicate"
        default_permissions = ()
