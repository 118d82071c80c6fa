"""The viewer over a workspace, served on loopback."""

import secrets
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from threatloom.errors import ThreatloomError, UsageError
from threatloom.export import SUFFIXES
from threatloom.graph import TLP_LEVELS
from threatloom.serve.web_api import Add, Api
from threatloom.serve.web_guard import Guard
from threatloom.viewer import served_page
from threatloom.workspace import Workspace

_HOST = "127.0.0.1"


def _explain(_request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)


def application(workspace: Workspace, add: Add, token: str) -> Starlette:
    """`add` extracts uploaded reports into the workspace."""
    formats = {"stix": SUFFIXES["stix"], **SUFFIXES}  # the first is the page's default
    page = served_page({"name": workspace.path.name, "formats": formats, "levels": TLP_LEVELS})
    return Starlette(
        routes=[
            Route("/", lambda _request: HTMLResponse(page)),
            Mount("/api", routes=Api(workspace, add).routes()),
        ],
        middleware=[Middleware(Guard, token=token)],
        exception_handlers={ThreatloomError: _explain},
    )


class WebServer:
    """It listens from the moment that it is made, so `url` can be opened before `run`."""

    def __init__(self, workspace: Workspace, add: Add, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            raise UsageError(f"Port {port}: {error.strerror}. Choose another --port.") from error
        token = secrets.token_urlsafe(32)
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            application(workspace, add, token),
            log_level="warning",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            ws="none",
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until an interrupt, or `stop` from another thread."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
