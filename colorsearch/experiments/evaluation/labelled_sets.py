"""Labelled data sets: directories whose file names or subdirectories identify the photos of the same object."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from extraction.decoding import SIGNATURE_BYTES, detect_format


class MissingLabelsError(ValueError):
    """No query in the directory has a relevant photo. The message explains the expected layout."""


@dataclass(frozen=True)
class LabelledQuery:
    """A query photo and its relevant photos. Ids are indices into `LabelledSet.reference_paths`."""

    path: Path
    relevant_ids: frozenset[int]
    own_id: int | None = None  # Set if the query photo is itself a reference.


@dataclass(frozen=True)
class LabelledSet:
    reference_paths: list[Path]
    queries: list[LabelledQuery]


def read_labelled_set(directory: Path, prefix: int | None = None) -> LabelledSet:
    """Read the photos in `directory`, labelled by subdirectory or else by the first `prefix` characters of the stem.

    If the subdirectories `query` and `reference` exist, they contain the queries and the references. Otherwise every
    photo is a reference, and the first photo of each label is also a query.
    """
    is_split = (directory / "query").is_dir() and (directory / "reference").is_dir()
    root = directory / "reference" if is_split else directory
    reference_paths = list_images(root)
    groups: dict[str, list[int]] = defaultdict(list)
    for index, path in enumerate(reference_paths):
        groups[_get_label(path, root, prefix)].append(index)
    if is_split:
        labels = {path: _get_label(path, directory / "query", prefix) for path in list_images(directory / "query")}
        queries = [LabelledQuery(path, frozenset(groups[label])) for path, label in labels.items() if label in groups]
    else:
        queries = [
            LabelledQuery(reference_paths[first], frozenset(rest), first) for first, *rest in groups.values() if rest
        ]
    if not queries:
        raise MissingLabelsError(
            f"No two photos in {directory} share a label. Give each object or place a subfolder, or use the same file "
            "names in the subfolders query and reference, or say with --prefix how many characters of a name are "
            "its label."
        )
    return LabelledSet(reference_paths, queries)


def list_images(directory: Path) -> list[Path]:
    """Return the image files under `directory`, recursively, sorted by path."""
    return [path for path in sorted(directory.rglob("*")) if path.is_file() and _is_image(path)]


def _is_image(path: Path) -> bool:
    with path.open("rb") as file:
        return detect_format(file.read(SIGNATURE_BYTES)) is not None


def _get_label(path: Path, root: Path, prefix: int | None) -> str:
    return path.stem[:prefix] if path.parent == root else f"{path.parent.relative_to(root)}/"
