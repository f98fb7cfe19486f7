"""The image-text model's state, for the admin."""

from django import template

from colorsearch.library import embedding_model

register = template.Library()


@register.simple_tag(name="model_status")
def get_model_status() -> dict:
    return embedding_model.get_status(detailed=True)
