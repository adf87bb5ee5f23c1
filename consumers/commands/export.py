"""`streambayes export`: the group's model as a file."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from consumers.commands.run import ConfigOption


def export(
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    config: ConfigOption = None,
) -> None:
    """Write the shared model, as committed. The workers may be running."""
    from consumers.files.output import replacing
    from consumers.kafka import connect
    from consumers.settings import load_settings
    from consumers.worker.models.committed import committed_model

    settings = load_settings(config)
    with closing(connect(settings.kafka)) as client:
        model = committed_model(settings, client)
    with replacing(out, *filter(None, [config])) as draft:
        model.save(draft)
    counts = model.class_counts
    print(f"Wrote {out}: {sum(counts.values()):,.0f} labelled rows, {len(counts)} classes.")
