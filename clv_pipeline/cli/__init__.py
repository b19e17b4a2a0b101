"""The `clv` command. Each command imports what it needs when it runs, so that help and queries stay quick."""

import gc
import os
import sys

import typer

from clv_pipeline.cli import audience, budget, building, compare, explain, reading, serving, upkeep
from clv_pipeline.cli.terminal import complain, redirect_as_utf8
from clv_pipeline.errors import ClvError
from clv_pipeline.warehouse.connection import plain_errors

app = typer.Typer(
    help="Who is still a customer, what will each be worth, and where is the customer base heading?",
    epilog="Try it on a simulated shop with `clv demo`, then on your own: `clv run sales.csv`",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)

app.command()(building.run)
app.command()(building.load)
app.command()(building.backfill)
app.command()(building.demo)
app.command(epilog=reading.TABLES_HELP)(reading.query)
app.command(epilog=reading.TABLES_HELP)(reading.export)
app.command()(budget.budget)
app.command()(explain.explain)
app.command()(audience.audience)
app.command()(compare.compare)
app.command()(serving.serve)
app.command()(serving.ui)
app.command()(upkeep.status)
app.command()(upkeep.unload)
app.command()(upkeep.forget)


def main() -> None:
    gc.set_threshold(1_000_000)  # importing the libraries makes a million lasting objects, and little garbage
    redirect_as_utf8()
    try:
        with plain_errors():
            app(windows_expand_args=False)  # it would load a pattern's files in another order
    except ClvError as error:
        complain(str(error))
        sys.exit(1)
    except Exception as error:
        if os.environ.get("CLV_DEBUG"):
            raise
        complain(f"clv has a bug: {type(error).__name__}: {error}\nSet CLV_DEBUG=1 to see where.")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would walk them all several times before it exits
