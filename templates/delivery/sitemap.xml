<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">
{% for path, image_path in entries %}<url><loc>{{ origin }}{{ path }}</loc>{% if image_path %}<image:image><image:loc>{{ origin }}{{ image_path }}</image:loc></image:image>{% endif %}</url>
{% endfor %}</urlset>
