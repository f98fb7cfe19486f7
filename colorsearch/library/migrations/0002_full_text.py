"""The full-text index, which each database declares in its own way."""

from typing import Any

from django.db import migrations

STATEMENTS = {
    "sqlite": ["CREATE VIRTUAL TABLE library_text USING fts5(words, tokenize='porter unicode61')"],
    "postgresql": [
        # English stems but no stop words, as in SQLite: "will" and "can" are fair keywords.
        "CREATE TEXT SEARCH DICTIONARY library_stems (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION library_words (COPY = simple)",
        "ALTER TEXT SEARCH CONFIGURATION library_words ALTER MAPPING FOR asciiword WITH library_stems",
        "CREATE TABLE library_text (rowid integer PRIMARY KEY, words tsvector NOT NULL)",
        "CREATE INDEX library_text_words ON library_text USING gin (words)",
    ],
}


def create_text_index(_apps: Any, editor: Any) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("library", "0001_initial")]
    operations = [migrations.RunPython(create_text_index)]
