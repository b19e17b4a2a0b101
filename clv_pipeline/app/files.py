"""The downloads. Each is written outside the project, and deleted once it is sent."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse

from clv_pipeline.app import budgeting
from clv_pipeline.app.asking import Asked
from clv_pipeline.app.edition import Edition
from clv_pipeline.app.lists import OPTIONS, Listing
from clv_pipeline.common.quoting import shown
from clv_pipeline.questions.audience.platforms import PLATFORMS, country_code
from clv_pipeline.questions.audience.selection import listed_audience
from clv_pipeline.report.downloads import SUMMARIES
from clv_pipeline.warehouse.connection import as_users_see_it
from clv_pipeline.warehouse.reading import write_rows

FORMATS = ("csv", "xlsx", *PLATFORMS)


def customers(name: str, request: Request, edition: Edition) -> FileResponse:
    """The whole of a filtered list, as `clv audience` writes it."""
    asked = Asked(request.query_params, (*OPTIONS, "format", "home"))
    format, home = asked.one_of("format", FORMATS, "csv"), asked.get("home")
    if home and not country_code(home):
        raise HTTPException(400, f"The country must be a code such as GB or US, not {shown(home)}.")
    if format in PLATFORMS and not edition.roster.has_contacts:
        raise HTTPException(
            400, "No e-mail addresses or phone numbers are loaded, so no tool could match this list."
        )
    with as_users_see_it(edition.context().con) as con:
        filters = {option: value for option, value in asked.items() if option in OPTIONS}
        listed = Listing(con, edition.roster, name, filters).everyone()
        layout = format if format in PLATFORMS else "plain"
        file = f"{name}-{format}.csv" if format in PLATFORMS else f"{name}.{format}"
        return _sent(file, lambda path: listed_audience(con, listed, path, layout, home))


def budget(request: Request, edition: Edition) -> FileResponse:
    _, found = budgeting.asked_for(edition, request.query_params)
    return _sent(f"budget-{found.year.start.year}.xlsx", found.save)


def summary(request: Request, edition: Edition) -> FileResponse:
    if (name := request.path_params["name"]) not in SUMMARIES:
        raise HTTPException(404, f"There is no download called {shown(name)}.")
    return _sent(f"{name}.csv", lambda path: write_rows(edition.context().con, SUMMARIES[name], path))


def _sent(name: str, write: Callable[[Path], object]) -> FileResponse:
    folder = TemporaryDirectory(prefix="clv-")
    path = Path(folder.name, name)
    try:
        write(path)
    except BaseException:
        folder.cleanup()
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))
