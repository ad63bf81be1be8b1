"""The console's routes. They serve its own page, and are not an interface for other programs."""

import asyncio
import base64
import json
import mimetypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from follower_ros import errors
from follower_ros.console.guard import LOGIN_PATH, Guard, Token
from follower_ros.console.settings import ConsoleSettings
from follower_ros.console.state import LiveState

MAX_BODY_BYTES = 4 << 20  # the answer to a split lists the picture of each member
_FRAME_POLLS, _FRAME_POLL_SECONDS = 30, 0.03
_COOKIE_SECONDS = 30 * 24 * 3600

# What the page may ask of the robot: methods of the Python client, and their arguments.
ACTIONS: dict[str, dict[str, type]] = {
    "status": {},
    "teach": {"name": str, "class_name": str, "seconds": float, "camera": str, "track": str},
    "find": {"object": str, "brief": bool},
    "verify": {"object": str},
    "locate": {"object": str},
    "reject": {"object": str, "encounter_id": str},
    "list_objects": {
        "query": str,
        "named_only": bool,
        "ignored_only": bool,
        "offset": int,
        "limit": int,
    },
    "search": {"query": str, "limit": int, "timeout": float},
    "get_object": {"object": str},
    "rename": {"object": str, "name": str},
    "accept_suggestion": {"object": str, "suggestion": str},
    "merge": {"object": str, "into": str},
    "reassign": {"encounter_id": str, "object": str},
    "ignore": {"object": str, "restore": bool},
    "forget": {"object": str, "all": bool, "confirm": bool},
    "clear_places": {},
    "undo": {"operation_id": str},
    "pause": {"paused": bool},
    "set_effort": {"effort": float},
    "answer": {
        "question_id": str,
        "verdict": str,
        "object_ids": list,
        "names": list,
        "shown": list,
    },
    "get_classes": {"with_history": bool},
    "assign_class": {"object": str, "class_name": str},
    "rename_class": {"class_name": str, "name": str},
    "split_class": {"class_name": str},
    "delete_class": {"class_name": str},
    "undo_class": {"operation_id": str},
}

_HTTP_STATUS: dict[type[Exception], int] = {
    errors.InvalidInput: 400,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.WrongEmbedder: 409,
    errors.NeedsConfirmation: 428,
    errors.Unavailable: 503,
}


class Robot(Protocol):
    """What the console needs of a robot. Both calls may block, and raise `FollowerError`."""

    def act(self, action: str, arguments: Mapping[str, Any]) -> object:
        """Carry out one of `ACTIONS`, and return the reply in a form that JSON can hold."""

    def picture(self, encounter_id: str, view: int) -> bytes: ...


def create_app(robot: Robot, live: LiveState, settings: ConsoleSettings, port: int) -> ASGIApp:
    token = Token(settings.console_token, port)

    async def login(request: Request) -> Response:
        given = await _arguments(request, {"token": str})
        if not token.matches(given["token"]):
            raise HTTPException(401, "That is not this console's token.")
        response = JSONResponse({})
        response.set_cookie(
            token.cookie_name, token.cookie_value, _COOKIE_SECONDS, httponly=True, samesite="strict"
        )
        return response

    async def state(_: Request) -> Response:
        return JSONResponse(live.snapshot())

    async def frame(request: Request) -> Response:
        try:
            after = float(request.query_params.get("after", 0))
        except ValueError as error:
            raise errors.InvalidInput("after must be a number.") from error
        for _ in range(_FRAME_POLLS):
            if found := live.frame(request.query_params.get("camera", ""), after):
                jpeg = base64.b64encode(found.jpeg).decode()
                return JSONResponse(found._asdict() | {"jpeg": jpeg})
            await asyncio.sleep(_FRAME_POLL_SECONDS)
        return Response(status_code=204)

    def picture(request: Request) -> Response:
        return Response(robot.picture(**request.path_params), media_type="image/jpeg")

    async def act(request: Request) -> Response:
        action = request.path_params["action"]
        if action not in ACTIONS:
            raise HTTPException(404, "There is no such action.")
        arguments = await _arguments(request, ACTIONS[action])
        return JSONResponse(await run_in_threadpool(robot.act, action, arguments))

    mimetypes.add_type("text/javascript", ".js")  # browsers refuse modules of any other type
    # A colcon --symlink-install makes each file a link out of this folder.
    page = StaticFiles(directory=Path(__file__).parent / "static", html=True, follow_symlink=True)
    routes = [
        Route(LOGIN_PATH, login, methods=["POST"]),
        Route("/api/state", state),
        Route("/api/frame", frame),
        Route("/api/pictures/{encounter_id}/{view:int}", picture),
        Route("/api/{action}", act, methods=["POST"]),
        Mount("/", page),
    ]
    handlers = dict.fromkeys((errors.FollowerError, HTTPException, ClientDisconnect), _refusal)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), settings, token)


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"message": error.detail}, error.status_code)
    return JSONResponse({"message": str(error)}, _HTTP_STATUS.get(type(error), 500))


async def _arguments(request: Request, expected: Mapping[str, type]) -> dict[str, Any]:
    # Another site's form cannot send this type, even from a browser that omits Origin.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send application/json.")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request has at most {MAX_BODY_BYTES} bytes.")
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise errors.InvalidInput("The request is not JSON.") from error
    if not isinstance(given, dict) or given.keys() != expected.keys():
        raise errors.InvalidInput(f"Give exactly these fields: {', '.join(expected) or 'none'}.")
    for name, kind in expected.items():
        whole = kind is float and type(given[name]) is int and abs(given[name]) < 2**53
        if type(given[name]) is not kind and not whole:
            raise errors.InvalidInput(f"Field {name} must be of type {kind.__name__}.")
    return given
