"""The documentation's commands run, its links resolve, and it mentions every command and endpoint."""

import re
import shlex
import subprocess
import zipfile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from colorsearch.cli import main
from tests.helpers import product_images
from tests.helpers.images import make_stripes
from tests.helpers.textured_images import load_sample_image, make_perspective_view

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need large inputs or other machines, and have their own tests. Only their options are checked here.
SKIPPED_COMMANDS = re.compile(r"\b(serve|worker|train-\w+|evaluate|reindex|backup|restore|synthesize|verify)\b")
EXECUTED_PAGES = ["README.md", "api.md", "searching.md", "matching.md", "products.md", "importing.md"]


def extract_shell_lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").replace("python3 run.py ", "colorsearch ").splitlines()
    return [line for line in lines if not re.match(r"colorsearch (test|check)\b", line)]


@pytest.fixture
def example_photo_id(library, tmp_path, monkeypatch):
    """Fill the working directory with the files that the examples use, and return a library photo's id."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (photo,) = library.add_photos(load_sample_image("astronaut"), index="all")
    for name in ("snap.jpg", "snapshot.jpg"):
        make_perspective_view(load_sample_image("astronaut"))[0].save(name)
    product_images.simulate_phone_photo(product_images.draw_product("Soap")).save("photo.jpg")
    product_images.write_catalog(tmp_path)
    for directory in ("Pictures", "Downloads/flickr"):
        Path(directory).mkdir(parents=True)
    for name, color in {"board.jpg": "teal", "barn.jpg": "red", "Pictures/sky.jpg": "orange"}.items():
        make_stripes(color, "navy").save(name)
    for name in ("shoot.zip", "Downloads/flickr/data-download-1.zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.write("board.jpg", "board_41234567890_o.jpg")
    return photo.id


def test_examples_run(example_photo_id, live_url, staff_client):
    from django.contrib.auth.models import User

    from colorsearch.library.models import Token

    substitutions = {
        r"http://127\.0\.0\.1:8000|https://photos\.example\.org": live_url,
        r"cs_\.\.\.": Token(user=User.objects.get(), name="docs").issue_secret(),
        r"(?<=[ =/])(12|42)\b": str(example_photo_id),
    }
    variables, executed_count = "", 0
    for line in (
        line for name in EXECUTED_PAGES for page in PAGES if page.name == name for line in extract_shell_lines(page)
    ):
        for example, value in substitutions.items():
            line = re.sub(example, value, line)
        if re.match("[A-Z]+=", line):
            variables += f"{line}\n"
        elif line.startswith("curl "):
            script = variables + line.replace("curl", "curl -sS --noproxy '*' --fail-with-body", 1)
            result = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
            assert result.returncode == 0, (line, result.stdout, result.stderr)
            executed_count += 1
        elif line.startswith("colorsearch ") and not SKIPPED_COMMANDS.search(line):
            arguments = subprocess.check_output(
                ["bash", "-c", line.replace("colorsearch", r"printf '%s\n'", 1)], text=True
            )
            result = CliRunner().invoke(main, arguments.splitlines(), catch_exceptions=False)
            assert result.exit_code == 0, (line, result.output)
            executed_count += 1
    assert executed_count > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_command_options_exist(page):
    command_lines = [line for line in extract_shell_lines(page) if line.startswith("colorsearch ")]
    for line in command_lines + re.findall(r"`(colorsearch [a-z][^`]*)`", page.read_text()):
        arguments, command = shlex.split(line, comments=True)[1:], main
        while isinstance(command, click.Group) and arguments:
            command = command.get_command(click.Context(command), arguments.pop(0))
        assert command, line
        option_names = {name for option in command.get_params(click.Context(command)) for name in option.opts}
        is_django_command = command.context_settings.get("ignore_unknown_options")
        assert (
            is_django_command or {argument for argument in arguments if re.match("--?[a-z]", argument)} <= option_names
        ), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_command_and_endpoint_is_mentioned(client):
    manual, api = "".join(page.read_text() for page in PAGES), (ROOT / "docs/api.md").read_text()
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    assert not [name for name in main.list_commands(click.Context(main)) if f"colorsearch {name}" not in manual]
    assert not [path for path in paths if f" {path.removeprefix('/api/v1')}`" not in api]
