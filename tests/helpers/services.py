"""Private PostgreSQL, Redis and S3 servers on loopback, run by a context manager."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from colorsearch.tasks.supervisor import GUARD_COMMAND
from tests.helpers.live_server import find_free_port, find_free_ports, wait_until

# Debian and Homebrew keep servers off the PATH.
EXTRA_BIN_DIRECTORIES = [
    Path("/usr/sbin"),
    *Path("/usr/lib/postgresql").glob("*/bin"),
    *Path("/opt/homebrew/opt").glob("postgresql*/bin"),
]
NO_CREDENTIAL_DISCOVERY_ENV = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}


class NotInstalledError(Exception):
    pass


def skip_or_fail_test(error):
    """Skip the test because a program is not installed. In CI, fail it instead."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def find_executable(name):
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, EXTRA_BIN_DIRECTORIES)])):
        return path
    raise NotInstalledError(f"{name} is not installed.")


class ServiceProcess:
    """A server process that exits with the test process, and can be killed and restarted on the same port."""

    def __init__(self, directory):
        self.directory, self.port, self.user_options = Path(directory), find_free_port(), {}

    def start(self):
        self.guard = subprocess.Popen(GUARD_COMMAND, stdin=subprocess.PIPE, process_group=0)
        with (self.directory / "log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.directory, "process_group": self.guard.pid}
            self.process = subprocess.Popen(list(map(str, self.command)), **options, **self.user_options)
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, (self.directory / "log").read_text()

    def stop(self):
        self.guard.stdin.close()
        self.guard.wait()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


class PostgreSQL(ServiceProcess):
    def __init__(self, directory):
        super().__init__(directory)
        if os.geteuid() == 0:  # PostgreSQL does not run as root.
            nobody = pwd.getpwnam("nobody")
            self.user_options = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            shutil.chown(directory, **self.user_options)
        initdb = [
            find_executable("initdb"),
            "--pgdata=data",
            "--username=test",
            "--auth=trust",
            "--no-sync",
            "-E",
            "UTF8",
        ]
        subprocess.run([*initdb, "--no-locale"], cwd=directory, check=True, capture_output=True, **self.user_options)
        self.command = [find_executable("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]

    def build_url(self, name="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.build_url()):
            return True

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)  # Simulates a crash, but leaves no orphaned child process.
        self.process.wait()
        super().stop()

    def create_database(self):
        """Create an empty database and return the environment variables that select it."""
        name = f"library_{secrets.token_hex(4)}"
        with psycopg.connect(self.build_url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"DATABASE_URL": self.build_url(name)}


class Redis(ServiceProcess):
    def __init__(self, directory):
        super().__init__(directory)
        self.command = [find_executable("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.database_numbers = iter(range(16))

    def create_broker(self):
        """Return the environment variables that select an unused Redis database as the broker."""
        return {"CELERY_BROKER_URL": f"redis://127.0.0.1:{self.port}/{next(self.database_numbers)}"}


class S3(ServiceProcess):
    """An S3-compatible server, provided by SeaweedFS."""

    def __init__(self, directory):
        super().__init__(directory)
        keys = {"accessKey": "test", "secretKey": secrets.token_hex(16)}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
        ports = dict(zip(names, find_free_ports(len(names)), strict=True))
        self.port, self.secret = ports["s3.port"], keys["secretKey"]
        self.command = [find_executable("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.config=s3.json"]
        self.command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
        self.command += ["-volume.max=200", "-volume.minFreeSpace=0", "-master.peers=none"]
        self.command += [f"-{component}.localSocket={component}.sock" for component in ("filer", "s3")]
        self.command += [f"-{name}={port}" for name, port in ports.items()]

    def create_bucket(self):
        """Create a bucket and return the environment variables that select it as the storage."""
        import boto3
        from botocore.exceptions import ClientError

        endpoint, name = f"http://127.0.0.1:{self.port}", f"library-{secrets.token_hex(4)}"
        client = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="test", aws_secret_access_key=self.secret
        )

        def try_create_bucket():
            with suppress(ClientError):  # The server accepts connections before it has a writable volume.
                with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
                    client.create_bucket(Bucket=name)
                return client.put_object(Bucket=name, Key="outside-the-library", Body=b"1")

        wait_until(try_create_bucket)
        return NO_CREDENTIAL_DISCOVERY_ENV | {
            "COLORSEARCH_STORAGE": f"s3://{name}/photos",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }


@contextmanager
def run_service(server_class):
    with ExitStack() as stack:
        server = server_class(stack.enter_context(tempfile.TemporaryDirectory(prefix="colorsearch-service-")))
        server.start()
        stack.callback(server.stop)
        yield server
