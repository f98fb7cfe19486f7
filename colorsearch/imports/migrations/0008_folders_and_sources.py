from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0007_companions"),
    ]

    operations = [
        migrations.CreateModel(
            name="KnownFolder",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(unique=True)),
                ("inode", models.CharField(max_length=40)),
            ],
        ),
        migrations.RemoveField(
            model_name="origin",
            name="source_values",
        ),
        migrations.AddField(
            model_name="folderalbum",
            name="filed",
            field=models.ManyToManyField(related_name="folder_albums", to="imports.origin"),
        ),
        migrations.AddField(
            model_name="import",
            name="watched",
            field=models.BooleanField(default=False),
        ),
    ]
