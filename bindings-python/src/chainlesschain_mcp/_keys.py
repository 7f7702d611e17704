"""Fetches a token issuer's keys for the engine, which checks them and decides when."""

import urllib.request

TIMEOUT_SECONDS = 10
#: More than the engine takes, so that it is the one to refuse.
MAX_BYTES = 2 << 20


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        return None


def fetch(url: str) -> str:
    """It blocks."""
    request = urllib.request.Request(url, headers={"User-Agent": "chainlesschain-mcp"})
    with urllib.request.build_opener(_NoRedirect).open(request, timeout=TIMEOUT_SECONDS) as reply:
        document: bytes = reply.read(MAX_BYTES)
    return document.decode()
