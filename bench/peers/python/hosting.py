"""HTTP for the Python peers."""

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp, StatelessLifespan


def listen(app: ASGIApp, port: int) -> None:
    uvicorn.run(
        app,
        port=port,
        loop="uvloop",
        http="httptools",
        log_level="error",
        access_log=False,
        timeout_keep_alive=75,
    )


def in_fastapi(inner: ASGIApp, lifespan: StatelessLifespan[Starlette] | None = None) -> Starlette:
    from fastapi import FastAPI  # Here, so that it adds no memory to the cases without it.

    app = FastAPI(lifespan=lifespan)
    app.mount("/api", inner)
    return app
