from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="clientlink",
            name="enabled",
            field=models.BooleanField(default=True, editable=False),
        ),
    ]
