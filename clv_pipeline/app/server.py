"""The addresses, and what holds for all of them: who may ask, what a page may load, and how trouble is told."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from clv_pipeline.app import files, pages
from clv_pipeline.app.edition import Edition
from clv_pipeline.app.following import Follower
from clv_pipeline.app.lists import KINDS
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.report.page import assets, environment
from clv_pipeline.warehouse.connection import plain_errors

View = Callable[[Request, Edition], pages.Page | Response]

# Any other name may be a web site that has pointed itself at this machine, to read the pages.
HOSTS = ["127.0.0.1", "localhost"]
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
VIEWS: dict[str, View] = {
    **dict.fromkeys(pages.SHARED, pages.shared),
    **{f"/{name}": partial(pages.listing, name) for name in KINDS},
    **{f"/downloads/{name}": partial(files.customers, name) for name in KINDS},
    "/customers/{id:path}": pages.one_customer,
    "/search": pages.search,
    "/budget": pages.budget,
    "/downloads/budget": files.budget,
    "/tables/{name}.csv": files.summary,
}


def application(project: Project) -> Starlette:
    """It reads the project at once, so one without a forecast is refused before anything is served."""
    site = _Site(Follower(project))
    routes = [Route(path, site.endpoint(view)) for path, view in VIEWS.items()]
    return Starlette(
        routes=[*routes, Route("/static/{name}", site.static)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS, www_redirect=False)],
        exception_handlers=dict.fromkeys((HTTPException, ClvError, Exception), site.trouble),
        lifespan=site.lifespan,
    )


class _Site:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._templates = follower, environment(Path(__file__).with_name("templates"))
        own = Path(__file__).with_name("static").iterdir()
        self._static = assets() | {path.name: path.read_text(encoding="utf-8") for path in own}
        version = sha256(repr(sorted(self._static.items())).encode()).hexdigest()[:12]
        self._templates.globals.update(app=True, version=version)
        for name in self._templates.list_templates(["html"]):  # so that no first visit waits for one
            self._templates.get_template(name)

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        self._follower.start()
        try:
            yield
        finally:
            self._follower.stop()

    def endpoint(self, view: View) -> Callable[[Request], Response]:
        def respond(request: Request) -> Response:
            is_behind, edition = self._follower.is_behind, self._follower.edition()
            with plain_errors():
                answer = view(request, edition)
            if not isinstance(answer, Response):
                template, own = answer
                state = {"here": request.url.path, "is_behind": is_behind, "is_fresh": edition.is_fresh}
                answer = self._page(template, edition.content | state | own)
            answer.headers.update(HEADERS)
            return answer

        return respond

    def static(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in self._static:
            raise HTTPException(404)
        headers = HEADERS | {"Cache-Control": "max-age=31536000, immutable"}  # the address holds the version
        return Response(self._static[name], headers=headers, media_type=MEDIA_TYPES[Path(name).suffix])

    def trouble(self, _: Request, error: Exception) -> Response:
        status, headers = 409, {}
        if isinstance(error, HTTPException):
            status, headers = error.status_code, dict(error.headers or {})
            plainly = {"Not Found": "There is no such page.", "Method Not Allowed": "The app only reads."}
            message = plainly.get(error.detail, error.detail)
        elif isinstance(error, ClvError):
            message = str(error)
        else:
            status, message = 500, "clv has a bug. The terminal in which the app was started shows where."
        variables = {"message": message, "here": None, "timeline": None, "currency": None}
        page = self._page("trouble.html", variables | {"is_behind": False, "is_fresh": True}, status)
        page.headers.update(HEADERS | headers)
        return page

    def _page(self, template: str, variables: dict[str, Any], status: int = 200) -> Response:
        return HTMLResponse(self._templates.get_template(template).render(variables), status)
