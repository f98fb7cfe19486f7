import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("imports", "0003_machine")]

    operations = [
        migrations.AddField("part", "due_at", models.DateTimeField(default=django.utils.timezone.now)),
        migrations.RenameField("origin", "standing", "flickr_status"),
        migrations.RenameField("origin", "said", "source_values"),
        migrations.RenameField("flickralbum", "said", "source_values"),
        migrations.RenameModel("Turn", "WriteLock"),
    ]
