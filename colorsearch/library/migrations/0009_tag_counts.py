from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("library", "0008_folders_and_sources")]

    operations = [
        migrations.CreateModel(
            "TagCount",
            [
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("photos", models.IntegerField()),
            ],
        ),
        migrations.AlterField("tag", "name", models.CharField(max_length=100)),
        migrations.RunSQL("INSERT INTO library_tagcount SELECT name, count(*) FROM library_tag GROUP BY name"),
    ]
