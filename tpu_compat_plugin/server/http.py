"""Turns a function of a request into a werkzeug application that answers in JSON and never raises."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from typing import Any

from tensorboard.backend import http_util
from werkzeug.exceptions import BadRequest, HTTPException, MethodNotAllowed, RequestEntityTooLarge
from werkzeug.wrappers import Request, Response

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.view import NotFound

_LOGGER = logging.getLogger("tpu_compat")
_MAX_BODY_BYTES = 2**20

Json = dict[str, Any]


def application(handle: Callable[[Request], Json | Response], method: str = "GET") -> Any:
    def respond(request: Request) -> Response:
        try:
            if request.method.replace("HEAD", "GET") != method:
                raise MethodNotAllowed(description=f"This route takes {method} requests.")
            answer = handle(request)
            return answer if isinstance(answer, Response) else _json(request, answer)
        except HTTPException as error:
            return _json(request, {"error": error.description}, error.code or 400)
        except NotFound as error:
            return _json(request, {"error": str(error)}, 404)
        except InputError as error:
            return _json(request, {"error": str(error)}, 422)
        except Exception as error:
            _LOGGER.exception("TPU Compat failed to serve %r", request.path)
            return _json(request, {"error": f"A fault in TPU Compat: {error!r}. TensorBoard's log has more."}, 500)

    return Request.application(respond)


def _json(request: Request, document: Json, status: int = 200) -> Response:
    # Given a dict, Respond would first copy all of it in Python.
    response: Response = http_util.Respond(request, json.dumps(document), "application/json", code=status)
    return response


def required(request: Request, name: str) -> str:
    if name not in request.args:
        raise BadRequest(f"The parameter `{name}` is missing.")
    return request.args[name]


def required_index(request: Request, name: str) -> int:
    text = required(request, name)
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise BadRequest(f"The parameter `{name}` must be a whole number from 0 up.")
    return int(text)


def body_text(request: Request) -> str:
    if (request.content_length or 0) > _MAX_BODY_BYTES:
        raise RequestEntityTooLarge("The text is longer than 1 MB. Paste only the error.")
    return request.stream.read(_MAX_BODY_BYTES).decode("utf-8-sig", errors="replace")
