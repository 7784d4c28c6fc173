"""Serves the page's files. They hold no data, so they need no token; the page asks /v1 for that."""

from functools import partial
from importlib.resources import files

from aiohttp import web

_TYPE_OF_SUFFIX = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILE_OF_PATH = {
    "/" if file.name == "index.html" else f"/page/{file.name}": (file, content_type)
    for file in files("nerlink_server.page").iterdir()
    if (content_type := _TYPE_OF_SUFFIX.get(file.name.rpartition(".")[2]))
}
PAGE_PATHS = frozenset(_FILE_OF_PATH)

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two, the browser refuses to parse any string from a script as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def page_routes() -> list[web.RouteDef]:
    return [
        web.get(path, partial(_serve, file.read_bytes(), content_type))
        for path, (file, content_type) in _FILE_OF_PATH.items()
    ]


async def _serve(body: bytes, content_type: str, _: web.Request) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)
