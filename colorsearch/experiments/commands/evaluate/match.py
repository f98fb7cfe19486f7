"""`evaluate match`: the accuracy of the "Same object" search on a labelled directory."""

from functools import partial
from pathlib import Path

import click

from colorsearch.bootstrap import open_library


@click.command("match")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--prefix", type=click.IntRange(1), help="How many characters of a file name are its label.")
def command(folder: Path, prefix: int | None) -> None:
    """Rank-1 rate and mAP of the "Same object" search.

    A photo's label is its subfolder or its name. Photos in a subfolder `query` are looked for in `reference`;
    without those, the first photo of each label is looked for among all the others. The library's settings,
    codebook and image-text model are used, and its photos are not touched.
    """
    open_library()
    from PIL import Image
    from tqdm import tqdm

    from colorsearch.experiments.evaluation.labelled_sets import read_labelled_set
    from colorsearch.experiments.evaluation.matching import build_embedding_index, run_query, score_outcomes
    from colorsearch.library import embedding_model
    from colorsearch.search.match.engine.expansion import EmbeddingContext
    from colorsearch.search.match.engine.index import build_temporary_index
    from colorsearch.search.match.local_features import compute_index_codes, extract_features, get_codebook
    from extraction.decoding import UnreadableImageError, decode_image
    from extraction.local.features import PHOTO_SIDE_PIXELS, QUERY_SIDE_PIXELS

    def read_image(path: Path, side: int) -> Image.Image:
        try:
            return decode_image(path, side).image
        except UnreadableImageError as error:
            raise click.ClickException(f"{path}: {error}") from error

    try:
        dataset = read_labelled_set(folder, prefix)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    model, photos, vectors, outcomes = embedding_model.load_model(), [], [], []
    for path in tqdm(dataset.reference_paths, "Indexing", leave=False, disable=None):
        photos.append(compute_index_codes(image := read_image(path, PHOTO_SIDE_PIXELS)))
        vectors += [model.embed_image(image)] if model else []
    snapshot, vector_index = build_temporary_index(photos, get_codebook()), build_embedding_index(vectors)
    for query in tqdm(dataset.queries, "Searching", leave=False, disable=None):
        image = read_image(query.path, QUERY_SIDE_PIXELS)
        embeddings = EmbeddingContext(vector_index, partial(model.embed_image, image)) if model else None
        outcomes.append(run_query(snapshot, get_codebook(), query, extract_features(image), contents=embeddings))
    scores = score_outcomes(dataset.queries, outcomes)
    click.echo(f"{len(outcomes):,} queries among {len(photos):,} photos")
    click.echo(f"Rank-1 rate: {scores.rank1:.1%}")
    click.echo(f"mAP of the results: {scores.mean_ap:.3f}")
    click.echo(f"mAP with the unverified candidates after them: {scores.ranking_ap:.3f}")
    click.echo(f"Results with another label: {scores.wrong_count:,}")
