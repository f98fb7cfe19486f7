"""Query helpers for large ID sets, and conditions whose SQL differs between SQLite and PostgreSQL."""

import numpy as np
from django.db import connection
from django.db.models import Expression, Q, QuerySet, StringAgg, TextField, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

SQL_BATCH_SIZE = 2000  # Rows or IDs per SQL statement.


def join_values(expression: str | Expression) -> StringAgg:
    """Return an aggregate that joins the values of `expression` with commas."""
    return StringAgg(Cast(expression, TextField()), Value(","))


def fetch_ids(rows: QuerySet, field: str = "id") -> np.ndarray:
    """Return the integer `field` of `rows`, unordered. One joined string is several times faster than a row each."""
    return np.fromstring(rows.aggregate(joined=join_values(field))["joined"] or "", np.int64, sep=",")


def match_ids(ids: np.ndarray) -> Q:
    """Return the equivalent of `Q(id__in=ids)`, for any number of IDs."""
    joined_ids = ",".join(map(str, ids.tolist()))
    if connection.vendor == "sqlite":
        return Q(id__in=RawSQL("SELECT value FROM json_each(%s)", [f"[{joined_ids}]"]))
    return Q(id__in=RawSQL("SELECT unnest(%s::int[])", [f"{{{joined_ids}}}"]))


def match_prefix(field: str, prefix: str) -> Q:
    if connection.vendor == "sqlite":  # Its LIKE cannot use an index.
        return Q(**{f"{field}__range": (prefix, prefix + chr(0x10FFFF))})
    return Q(**{f"{field}__startswith": prefix})
