"""Makes the engine's HTTP requests with `http.client`, each on a thread while it lasts."""

import asyncio
import contextlib
import http.client
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from .._native import ClientEngine
from .channel import Channel, HttpRequest, Inlet

#: Servers commonly drop a connection that has been idle for five.
IDLE_SECONDS = 4
MAX_IDLE = 32
CONNECT_SECONDS = 30
READ_SIZE = 64 << 10
#: How far a thread may read ahead of the loop.
MAX_UNDELIVERED = 16


class _Exchange:
    def __init__(self, id: int) -> None:
        self.id = id
        self.room = threading.Semaphore(MAX_UNDELIVERED)
        self.is_aborted = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def hold(self, held: socket.socket | None) -> None:
        """Sets what an abort shuts down."""
        with self._lock:
            self._socket = held
            if self.is_aborted:
                raise ConnectionAbortedError

    def abort(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self.is_aborted = True
            self.room.release()
            if self._socket:
                # Beneath TLS, whose state belongs to the thread that reads.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Http(Channel):
    """The engine follows redirects only within its origin, so all connections are alike."""

    def __init__(self, inlet: Inlet, url: str, ssl_context: ssl.SSLContext | None) -> None:
        self._inlet = inlet
        self._loop = asyncio.get_running_loop()
        self._origin = urlsplit(url)
        self._ssl_context = ssl_context
        self._open: dict[int, _Exchange] = {}
        self._idle: list[tuple[http.client.HTTPConnection, float]] = []

    def request(self, exchange: int, request: HttpRequest) -> None:
        opened = self._open[exchange] = _Exchange(exchange)
        work = (opened, self._connection(), request)
        threading.Thread(target=self._perform, args=work, name="mcp-http", daemon=True).start()

    def abort(self, exchange: int) -> None:
        if opened := self._open.pop(exchange, None):
            opened.abort()

    async def close(self) -> None:
        for exchange in list(self._open):
            self.abort(exchange)
        while self._idle:
            self._idle.pop()[0].close()

    def _connection(self) -> http.client.HTTPConnection:
        while self._idle:
            connection, since = self._idle.pop()
            if time.monotonic() - since < IDLE_SECONDS and not _is_readable(connection.sock):
                return connection
            connection.close()
        if self._origin.scheme != "https":
            return http.client.HTTPConnection(self._origin.netloc, timeout=CONNECT_SECONDS)
        self._ssl_context = self._ssl_context or ssl.create_default_context()
        return http.client.HTTPSConnection(
            self._origin.netloc, timeout=CONNECT_SECONDS, context=self._ssl_context
        )

    def _perform(
        self, exchange: _Exchange, connection: http.client.HTTPConnection, request: HttpRequest
    ) -> None:
        error = None
        try:
            self._transfer(exchange, connection, request)
        except Exception as cause:
            error = str(cause) or type(cause).__name__
            connection.close()
        try:
            self._loop.call_soon_threadsafe(self._end, exchange.id, connection, error)
        except RuntimeError:  # The loop has closed.
            connection.close()

    def _transfer(
        self, exchange: _Exchange, connection: http.client.HTTPConnection, request: HttpRequest
    ) -> None:
        def deliver(give: Callable[..., None], *args: object) -> None:
            def on_loop() -> None:
                exchange.room.release()
                with self._inlet as engine:
                    give(engine, exchange.id, *args)

            exchange.room.acquire()
            if exchange.is_aborted:
                raise ConnectionAbortedError
            self._loop.call_soon_threadsafe(on_loop)

        method, url, headers, body = request
        if not connection.sock:
            connection.connect()
        # The engine keeps the time, and a stream may rightly be quiet for long.
        connection.sock.settimeout(None)
        exchange.hold(connection.sock)
        target = urlsplit(url)._replace(scheme="", netloc="").geturl()
        # A server may refuse a request before it has read the body.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.request(method, target, body or None, dict(headers))
        with connection.getresponse() as response:
            deliver(ClientEngine.http_head, response.status, response.getheaders())
            while data := response.read1(READ_SIZE):
                deliver(ClientEngine.http_body, data)
            if response.length:
                raise ConnectionError("the response was cut short")
        exchange.hold(None)

    def _end(
        self, exchange: int, connection: http.client.HTTPConnection, error: str | None
    ) -> None:
        is_wanted = self._open.pop(exchange, None)
        if is_wanted and connection.sock and len(self._idle) < MAX_IDLE:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        if is_wanted:
            with self._inlet as engine:
                engine.http_end(exchange, error)


def _is_readable(idle: socket.socket) -> bool:
    """An idle connection has something to read only when the server has closed it."""
    with selectors.DefaultSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return bool(selector.select(0))
