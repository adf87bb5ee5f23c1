"""`streambayes export`: the group's model as a file."""

from pathlib import Path
from typing import Annotated

import typer

from consumers.commands.connection import connected
from consumers.commands.run import ConfigOption


def export(
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    config: ConfigOption = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="VERSION|TIME", help="This checkpoint, or the last before this time."),
    ] = None,
    key: Annotated[
        str | None, typer.Option("--key", help="With model.per, only this key's model.")
    ] = None,
) -> None:
    """Write the served model, as committed. The workers may be running."""
    import streambayes as sb
    from consumers.files.output import replacing
    from consumers.worker.history.operations import exported

    with connected(config) as (settings, client):
        model = exported(settings, client, at, key)
    with replacing(out, *filter(None, [config])) as draft:
        model.save(draft)
    if isinstance(model, sb.PerKey):
        print(f"Wrote {out}: a model for each of {len(model.models):,} values of {model.key!r}.")
    else:
        counts = model.class_counts
        print(f"Wrote {out}: {sum(counts.values()):,.0f} labelled rows, {len(counts)} classes.")
