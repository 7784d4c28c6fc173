"""Offers a system to GERBIL, or to `nerlink evaluate --nif`. It is for benchmarks, not for production."""

from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from nerlink.errors import InputError
from nerlink.formats.nif import CONTENT_TYPE, NifContext, NifPhrase, parse_nif, write_nif
from nerlink.formats.uris import UriStyle, entity_uri, nil_uri
from nerlink_evaluation.systems.running import DocumentFailed, System

MAX_REQUEST_BYTES = 16_000_000


def nif_server(system: System, port: int = 0, style: UriStyle = "wikipedia") -> HTTPServer:
    """A bound server that answers POST on any path, one request at a time. Call its `serve_forever`."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 60  # or one silent client would hold up all the others

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal():
                self.send_error(HTTPStatus.LENGTH_REQUIRED)
            elif len(length) > 18 or int(length) > MAX_REQUEST_BYTES:
                self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            else:
                self._answer(self.rfile.read(int(length)))

        def _answer(self, request: bytes) -> None:
            try:
                body = write_nif(
                    [_annotated(context, system, style) for context in parse_nif(request)]
                ).encode()
            except InputError as error:
                self.send_error(HTTPStatus.BAD_REQUEST, explain=str(error))
            except DocumentFailed as error:
                self.log_error("%s", error)
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
            else:
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", CONTENT_TYPE)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

    return HTTPServer(("127.0.0.1", port), Handler)


def _annotated(context: NifContext, system: System, style: UriStyle) -> NifContext:
    phrases = []
    for found in system(context.text, [(phrase.start, phrase.end) for phrase in context.phrases] or None):
        uri = entity_uri(found.entity, style) if found.entity else None
        phrases.append(
            NifPhrase(found.start, found.end, (uri or nil_uri(context.text[found.start : found.end]),))
        )
    return replace(context, phrases=tuple(phrases))
