"""Declares the arguments that the commands for files share."""

from pathlib import Path
from typing import Annotated

import typer

KINDS = ("numeric", "categorical", "text", "count", "ignore")

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, JSON Lines, Parquet, Excel, ARFF or LIBSVM file, compressed or not; "
        "a folder or pattern of such files; or - for standard input.",
    ),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label", metavar="COLUMN", help="The column to predict.")
]
IdColumn = Annotated[
    str | None,
    typer.Option("--id", metavar="COLUMN", help="The column that names each row, if not 'id'."),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        metavar="COLUMN=KIND",
        help=f"One of {', '.join(KINDS)}. Without COLUMN=, for all other columns. Repeatable.",
    ),
]
Arguments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A model argument, such as half_life=500. Repeatable."
    ),
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="KEY=VALUE",
        help="How to read the file: encoding, delimiter, skip, header, quotes, decimal, missing, "
        "sheet or exact_labels. Repeatable.",
    ),
]
TimeColumn = Annotated[
    str | None,
    typer.Option("--time", metavar="COLUMN", help="The column that says when each row happened."),
]
DefaultLabel = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS", help="The class that nobody reports: that of a row with no label."
    ),
]
Loss = Annotated[
    list[str] | None,
    typer.Option(
        "--loss",
        metavar="TRUE:DECIDED=COST",
        help="What a decision costs: a number, or the column that holds it, as in "
        "fraud:ok=amount. Other mistakes cost 1. Repeatable.",
    ),
]
Per = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Keep a separate model for each value of this column."),
]
