"""Backups. One is a zip file that suits either database and any storage:

backup.json         the format's version, the library's id, its migrations, and each table's last id
tables/NAME.jsonl   a line with the column names, then a line for each row
indexes/NAME/...    one commit of each index
storage/...         originals, thumbnails and trained codebooks
"""

FORMAT_VERSION = 1
METADATA_FILENAME = "backup.json"
