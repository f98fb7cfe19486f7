"""Rebuild the text index from tokens that are computed in Python."""

from itertools import batched
from typing import Any

from django.db import migrations

from colorsearch.library import keywords
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids

STATEMENTS = {
    "sqlite": ["DROP TABLE library_text", "CREATE VIRTUAL TABLE library_text USING fts5(words, tokenize='ascii')"],
    "postgresql": [
        "TRUNCATE library_text",
        "DROP TEXT SEARCH CONFIGURATION library_words",
        "DROP TEXT SEARCH DICTIONARY library_stems",
    ],
}


def rebuild_text_index(apps: Any, editor: Any) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)
    photos = apps.get_model("library", "Photo")._base_manager
    for batch in batched(sorted(fetch_ids(photos.all()).tolist()), SQL_BATCH_SIZE):
        keywords.index_photos(photos.filter(id__in=batch), ["tags", "place", "description"])


class Migration(migrations.Migration):
    dependencies = [("library", "0004_rights_and_mood")]
    operations = [migrations.RunPython(rebuild_text_index)]
