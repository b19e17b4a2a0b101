"""The pages. Each is given the request and the edition, and returns a template with its own variables."""

from typing import Any
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from clv_pipeline.app import budgeting, customer, lists
from clv_pipeline.app.edition import Edition
from clv_pipeline.app.roster import ROSTER
from clv_pipeline.common.quoting import shown
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import records

Page = tuple[str, dict[str, Any]]

SHARED = {
    "/": "overview",
    **{f"/{name}": name for name in ("segments", "retention", "channels", "methods", "data")},
}
"""The addresses of the report's own tabs."""


def shared(request: Request, edition: Edition) -> Page:
    return "shared.html", {"tab": SHARED[request.url.path]}


def listing(name: str, request: Request, edition: Edition) -> Page:
    found = lists.Listing(edition.context().con, edition.roster, name, request.query_params)
    return "list.html", found.page() | {"roster": edition.roster, "filters": lists.FILTERS}


def search(request: Request, edition: Edition) -> Response:
    """Straight to the customer if there is only one."""
    typed = request.query_params.get("q", "").strip()
    address = _only_match(edition.context(), typed, must_be_whole=False) if typed else "/customers"
    return RedirectResponse(address or f"/customers?{urlencode({'q': typed})}", 303)


def one_customer(request: Request, edition: Edition) -> Page | Response:
    typed, context = request.path_params["id"], edition.context()
    if found := customer.find(context.con, typed):
        return "customer.html", customer.page(edition, context, found) | {"here": "/customers"}
    if address := _only_match(context, typed, must_be_whole=True) if typed else "/customers":
        return RedirectResponse(address, 303)
    raise HTTPException(
        404, f"No customer has the id {shown(typed)}. Search for a part of it, or for a name."
    )


def budget(request: Request, edition: Edition) -> Page:
    return "budget.html", budgeting.page(edition, request.query_params)


def _only_match(context: Context, typed: str, *, must_be_whole: bool) -> str | None:
    condition, is_whole = lists.matching(context.con, typed)
    found = records(context.con, f"select customer_id from {ROSTER} where {condition} limit 2")
    if len(found) == 1 and (is_whole or not must_be_whole):
        return f"/customers/{quote(found[0]['customer_id'], safe='')}"
    return None
