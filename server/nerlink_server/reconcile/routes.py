"""Serves each KB at `/reconcile/NAME`, and the default one at `/reconcile`."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import quote, unquote

from aiohttp import web

from nerlink.errors import InputError
from nerlink.formats.files import listed
from nerlink.linker import Linker
from nerlink_server.failures import Failure, failure_of
from nerlink_server.http_calls import HttpCalls
from nerlink_server.other_sites import SitePolicy
from nerlink_server.reconcile.forms import form_field
from nerlink_server.reconcile.lookups import PREVIEW_POLICY, ColumnValues, Preview, Suggestions
from nerlink_server.reconcile.queries import QueryBatch
from nerlink_server.reconcile.service import ENTITY_PATH, PROPOSAL_PATH, SUGGESTED, Service

_Handler = Callable[[web.Request, Service], Awaitable[web.Response]]

_ROOT = "/reconcile"
_HOW_TO_ASK = "send queries= or extend= in an application/x-www-form-urlencoded body"


class Reconciliation:
    def __init__(self, linker: Linker, calls: HttpCalls, sites: SitePolicy, *, needs_token: bool) -> None:
        self._linker = linker
        self._calls = calls
        self._needs_token = needs_token
        # Another site's frames, scripts and images come with no Origin, so the browser must keep them out.
        framers = " ".join(["'self'", *sites.named_origins])
        self._headers = {
            "Content-Security-Policy": f"{PREVIEW_POLICY}; frame-ancestors {framers}",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    def routes(self) -> list[web.RouteDef]:
        # The paths below a service have two parts, so that no KB's name can be taken for one.
        handlers: list[tuple[str, str, _Handler]] = [
            *((method, end, self._ask) for method in ("GET", "POST") for end in ("", "/")),
            *(("GET", f"/suggest/{kind}", partial(self._suggest, kind)) for kind in SUGGESTED),
            ("GET", ENTITY_PATH, self._preview),
            ("GET", PROPOSAL_PATH, self._propose),
        ]
        return [
            web.route(method, root + path, partial(self._serve, handler))
            for root in (_ROOT, _ROOT + "/{kb}")
            for method, path, handler in handlers
        ]

    async def _serve(self, handler: _Handler, request: web.Request) -> web.Response:
        try:
            response = await handler(request, self._service(request.match_info.get("kb")))
        except InputError as error:
            response = self._calls.refuse_unread(request, failure_of(error))
        response.headers.update(self._headers)
        return response

    def _service(self, name: str | None) -> Service:
        kbs, defaults = self._linker.kbs, self._linker.defaults
        if name is None:
            name = next(iter(defaults.kbs or kbs))
        if name not in kbs:
            paths = listed([f"{_ROOT}/{each}".removesuffix("/") for each in kbs])
            raise InputError(f"no KB has that name; the services are {paths}")
        return Service(name, kbs[name].columns, self._linker.model.settings.classes, defaults)

    async def _ask(self, request: web.Request, service: Service) -> web.Response:
        form = request.rel_url.raw_query_string.encode(errors="surrogateescape")
        if request.method == "POST":
            if isinstance(body := await self._calls.read(request), Failure):
                return self._calls.refuse_unread(request, body)
            form = b"&".join([body, form]) if form else body
        if (queries := form_field(form, "queries")) is not None:
            return await self._calls.answer(request, QueryBatch(service, queries))
        if (extend := form_field(form, "extend")) is not None:
            return await self._calls.look_up(request, ColumnValues(service, extend))
        if request.method == "POST":
            raise InputError(_HOW_TO_ASK)
        is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        url = f"{'https' if is_secure else 'http'}://{request.host}{quote(request.path.removesuffix('/'))}"
        return web.json_response(service.manifest(url, self._needs_token))

    async def _suggest(self, kind: str, request: web.Request, service: Service) -> web.Response:
        prefix = request.query.get("prefix", "").encode(errors="replace")
        lookup = Suggestions(service, kind, prefix, _count(request, "cursor") or 0)
        return await self._calls.look_up(request, lookup)

    async def _preview(self, request: web.Request, service: Service) -> web.Response:
        # OpenRefine leaves an id's & and + as they are, so the id is all that follows.
        query_string = request.rel_url.raw_query_string
        if not query_string.startswith("id="):
            raise InputError("give the entity as ?id=")
        lookup = Preview(service, unquote(query_string.removeprefix("id=")).encode(errors="replace"))
        return await self._calls.look_up(request, lookup, "text/html; charset=utf-8")

    async def _propose(self, request: web.Request, service: Service) -> web.Response:
        limit = _count(request, "limit")
        proposal = {"type": request.query.get("type", ""), "properties": service.properties[:limit]}
        return web.json_response(proposal if limit is None else {**proposal, "limit": limit})


def _count(request: web.Request, name: str) -> int | None:
    if not (text := request.query.get(name)):
        return None
    if not re.fullmatch("[0-9]{1,9}", text):
        raise InputError(f"{name} must be a whole number")
    return int(text)
