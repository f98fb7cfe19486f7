"""A page that shows only a heading and an error message."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def render_message(request: HttpRequest, heading: str, text: str, status: int) -> HttpResponse:
    return render(request, "message.html", {"heading": heading, "text": text}, status=status)
