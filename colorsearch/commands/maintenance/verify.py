"""`colorsearch verify`."""

import click

from colorsearch.bootstrap import open_existing_library

MAX_LISTED_PROBLEMS = 20  # For each piece of advice.


@click.command("verify")
@click.option("--quick", is_flag=True, help="Do not read the originals and thumbnails.")
def command(quick: bool) -> None:
    """Check the database, the indexes and the picture files against each other."""
    open_existing_library()
    from colorsearch.indexing import verify
    from colorsearch.library.models import Job

    problems = list(verify.check_database())
    if not problems:
        problems = [*verify.check_indexes(), *([] if quick else verify.check_files())]
    for advice in dict.fromkeys(problem.advice for problem in problems):
        messages = [problem.message for problem in problems if problem.advice == advice]
        omitted_count = len(messages) - MAX_LISTED_PROBLEMS
        more = [f"... and {omitted_count:,} more."] if omitted_count > 0 else []
        click.echo("\n".join([*messages[:MAX_LISTED_PROBLEMS], *more, f"  What to do: {advice}"]))
    if problems:
        raise click.ClickException(f"The library is not sound. Problems: {len(problems):,}.")
    if failed_count := Job.objects.filter(failed=True).values("photo").distinct().count():
        click.echo(f"Photos that could not be indexed: {failed_count:,}. `colorsearch reindex` tries them again.")
    click.echo("The library is sound.")
