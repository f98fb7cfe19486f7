import unicodedata
from typing import Any

from django.db import migrations, models


def fill_keys(apps: Any, schema_editor: Any) -> None:
    """Set `key`. Merge products whose names differ only in case into the oldest, which gets all their images."""
    by_key: dict[str, Any] = {}
    for product in apps.get_model("products", "Product").objects.order_by("id"):
        product.key = unicodedata.normalize("NFC", product.name.casefold())
        first = by_key.setdefault(product.key, product)
        if first is not product:
            first.code, first.link = first.code or product.code, first.link or product.link
            product.references.update(product=first)
            product.delete()
        first.save()
    schema_editor.connection.check_constraints()  # PostgreSQL cannot alter a table with pending checks.


class Migration(migrations.Migration):
    dependencies = [("products", "0001_initial")]

    operations = [
        migrations.RemoveConstraint("product", "one_product_a_name"),
        migrations.AddField("product", "key", models.TextField(blank=True, editable=False)),
        migrations.RunPython(fill_keys, migrations.RunPython.noop),
        migrations.AlterField("product", "key", models.TextField(blank=True, editable=False, unique=True)),
    ]
