"""The public function `review`, and the server that it starts."""

import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn

from frpcurate.api.review.session import PathInput, ReviewSession
from frpcurate.api.review.worker import ProcessWorker
from frpcurate.core.errors import FrpcurateError
from frpcurate.review_app.app import create_app
from frpcurate.review_app.security import LOOPBACK_ADDRESS

TOKEN_BYTES = 24
# How long requests in progress may delay the end of the server.
SHUTDOWN_TIMEOUT_SECONDS = 2
# Waiting in intervals lets Ctrl+C through on Windows.
WAIT_INTERVAL_SECONDS = 0.5


class ReviewServer:
    """A running review, as `review` returns it. It is a context manager that calls `close`.

    Attributes
    ----------
    url : str
        The address to open. It holds the secret token.
    rules_path : pathlib.Path
        The rule file that holds the reading and the decisions.
    """

    def __init__(self, session: ReviewSession, port: int = 0) -> None:
        try:
            listener = socket.create_server((LOOPBACK_ADDRESS, port))
        except (OSError, OverflowError) as error:
            raise FrpcurateError(f"Port {port} cannot be used ({error}). Choose another --port.") from None
        # Otherwise the body of each response waits for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(TOKEN_BYTES)
        self.url = f"http://{LOOPBACK_ADDRESS}:{port}/{token}/"
        self.rules_path: Path = session.rules_path
        self._session = session
        config = uvicorn.Config(
            create_app(session, token, port),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        session.checker.start()

    def summary(self) -> dict[str, str]:
        """Return the JSON-serializable summary that `--json` prints."""
        return {"url": self.url, "rules": str(self.rules_path)}

    def describe(self) -> list[str]:
        """Return the lines that tell the user where the review and its decisions are."""
        return [f"Review at {self.url}", f"Decisions are saved in {self.rules_path}"]

    def wait(self) -> None:
        """Serve until Ctrl+C, or until another thread calls `close`. The server is then closed."""
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(WAIT_INTERVAL_SECONDS)

    def close(self) -> None:
        """Stop the server. Every decision is already on disk."""
        self._server.should_exit = True
        self._session.checker.close()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Review at {self.url}>"


def review(
    file: PathInput,
    *,
    rules: PathInput | None = None,
    papers: PathInput | None = None,
    against: PathInput | None = None,
    port: int = 0,
    no_browser: bool = False,
    block: bool = True,
) -> ReviewServer:
    """Review a database in the browser, from the raw workbook to its certificate.

    The app listens on loopback only, and its URL is printed. Each decision goes into the rule file at once.

    Parameters
    ----------
    file : str or path
        A workbook, or a CSV, TSV or Parquet file. It is never written.
    rules : str or path, optional
        The rule file to edit, which is drafted if it does not exist. The default is `STEM.rules.yaml` in
        the working directory. The name of a bundled rule file is copied there, unless that file exists.
    papers : str or path, optional
        A directory of the studies' PDF files, against which each numeric cell is checked.
    against : str or path, optional
        Another database to compare with: a raw file, or the output directory of an audit.
    port : int, default 0
        The port to listen on. 0 is any free one.
    no_browser : bool, default False
        Whether to only print the URL, and not open it.
    block : bool, default True
        Whether to serve until Ctrl+C. Pass False in a notebook, and call `close` on the result.

    Returns
    -------
    ReviewServer
        The server, with its `url` and `rules_path`. It is closed if `block` is true.

    Raises
    ------
    FrpcurateError
        If a path does not exist, or `port` is in use. Other errors are shown in the browser.
    """
    server = start_server(file, rules, papers, against, port, no_browser=no_browser)
    print(*server.describe(), sep="\n", flush=True)
    if block:
        server.wait()
    return server


def start_server(
    file: PathInput,
    rules: PathInput | None,
    papers: PathInput | None,
    against: PathInput | None,
    port: int,
    *,
    no_browser: bool,
) -> ReviewServer:
    """Start the server for the arguments of `review`, and return at once."""
    server = ReviewServer(ReviewSession(file, rules, papers, against, ProcessWorker()), port)
    if not no_browser:
        # A browser that runs in the terminal does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    return server
