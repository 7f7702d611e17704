"""FastAPI's own limit: `bare.py http PORT` mounts an app that only fills in a fixed reply."""

import json
import sys

from hosting import in_fastapi, listen
from starlette.types import Receive, Scope, Send

REPLY = b'{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"%b"}]}}'


async def answer(scope: Scope, receive: Receive, send: Send) -> None:
    # On loopback, a small request sent in one write arrives in one piece.
    request = json.loads((await receive())["body"])
    body = REPLY % (request["id"], request["params"]["arguments"]["message"].encode())
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


listen(in_fastapi(answer), port=int(sys.argv[2]))
