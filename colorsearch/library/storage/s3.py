"""S3 storage. Like a file system it raises OSError, so that an outage is not recorded as a photo's failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError
from storages.backends.s3 import S3Storage

from colorsearch.library.storage.originals import StorageError

SPOOLED_BYTES = 16 * 1024**2  # A larger download goes to a temporary file.


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    # boto3 passes on s3transfer's own errors when a download to a file object breaks off.
    except (Boto3Error, BotoCoreError, ClientError, RetriesExceededError, S3DownloadFailedError) as error:
        raise StorageError(f"The S3 storage cannot be used: {error}") from error


class BucketStorage(S3Storage):
    def __init__(self, **options: Any) -> None:
        config = Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard", "max_attempts": 2})
        super().__init__(client_config=config, max_memory_size=SPOOLED_BYTES, **options)

    def _open(self, name: str, mode: str = "rb") -> File:
        with _translate_errors():
            try:
                return File(super()._open(name, mode).file, name)  # Downloaded now, so that reading cannot fail later.
            except ClientError as error:
                if error.response["Error"]["Code"] in ("404", "NoSuchKey"):  # Deleted after the existence check.
                    raise FileNotFoundError(f"File does not exist: {name}") from error
                raise

    _save = _translate_errors()(S3Storage._save)
    delete = _translate_errors()(S3Storage.delete)
    exists = _translate_errors()(S3Storage.exists)
    listdir = _translate_errors()(S3Storage.listdir)
