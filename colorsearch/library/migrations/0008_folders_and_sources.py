from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0007_read_again"),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="earlieroriginal",
            constraint=models.UniqueConstraint(fields=("photo", "file"), name="one_earlier_original"),
        ),
    ]
