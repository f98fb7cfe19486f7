"""Rate limits. By default the counts are in the database, so they hold across processes and machines."""

import ipaddress
from time import time
from typing import NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.db.models import F
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from colorsearch.core.auth import get_request_user
from colorsearch.library.models import RateLimitCounter

IPV6_PREFIX_BITS = 64  # One subscriber has at least this much of the address space.


class TooManyRequestsError(Exception):
    """Status 429, with `seconds` as its Retry-After."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class RateLimit(NamedTuple):
    action: str  # Completes "The limit is 60 ...".
    max_count: int
    minutes: int = 1
    exempts_staff: bool = True
    per_process: bool = False  # Count in memory, for requests that must not depend on a database write.


def enforce_rate_limit(request: HttpRequest, limit: RateLimit) -> None:
    """Count the request, or raise TooManyRequestsError. Limits apply once the site has a public host name."""
    if not settings.EXPOSED or (limit.exempts_staff and get_request_user(request).is_staff):
        return
    if seconds := consume_rate_limit(limit, get_client_ip(request)):
        delay = f"{seconds} s" if seconds <= 120 else f"{seconds // 60 + 1} minutes"
        raise TooManyRequestsError(f"The limit is {limit.max_count} {limit.action}. Try again in {delay}.", seconds)


def get_client_ip(request: HttpRequest) -> str:
    """Return the client's IP address or IPv6 network. Trust only the X-Forwarded-For entries that our proxies added."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    trusted = 0 < settings.PROXIES <= len(forwarded) and forwarded[-settings.PROXIES].strip()
    text = trusted or request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return text.rpartition(":")[0] or text  # Some proxies add the port.
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.ip_network((int(address), IPV6_PREFIX_BITS), strict=False))
    return text


def consume_rate_limit(limit: RateLimit, client: str) -> int:
    """Count one request and return 0. If `limit` is reached, return the seconds until the next window."""
    now, minutes, max_count = int(time()), limit.minutes, limit.max_count
    window, second = divmod(now, 60 * minutes)
    last_minute = (window + 1) * minutes - 1
    key = salted_hmac("allowance", f"{limit.action} {client} {window}", algorithm="sha256").hexdigest()
    if limit.per_process:
        cache.add(key, 0, 120 * minutes)
        return 0 if cache.incr(key) <= max_count else 60 * minutes - second
    counter, created = RateLimitCounter.objects.get_or_create(key=key, defaults={"minute": last_minute, "used": 1})
    if created:
        RateLimitCounter.objects.filter(minute__lt=now // 60 - 1).delete()
        return 0
    # Checking `used` first keeps a flood of rejected requests from writing to the database.
    if counter.used < max_count and RateLimitCounter.objects.filter(key=key, used__lt=max_count).update(
        used=F("used") + 1
    ):
        return 0
    return 60 * minutes - second
