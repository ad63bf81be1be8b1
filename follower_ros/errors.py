"""Errors that a user can cause or mend. Each carries one sentence and a code of msg/Result.msg."""


class FollowerError(Exception):
    """The base of every expected failure. Anything else that is raised is a bug."""

    code = 1


class InvalidInput(FollowerError):
    """A request, file or parameter is malformed or past a limit."""

    code = 2


class NotFound(FollowerError):
    """No object, encounter, class, question or operation has that name or id."""

    code = 3


class Conflict(FollowerError):
    """The request contradicts the present state: a name in use, a question already answered."""

    code = 4


class Unavailable(FollowerError):
    """A node, device, model or camera is missing or did not reply in time."""

    code = 5


class StoreError(FollowerError):
    """The store cannot be read or written. Nothing was changed."""

    code = 6


class WrongEmbedder(FollowerError):
    """Features from one embedder met a store made with another."""

    code = 7


class NeedsConfirmation(FollowerError):
    """The request cannot be undone and was not confirmed."""

    code = 8


class TimedOut(FollowerError):
    """What was waited for was not seen in time."""

    code = 9


class Cancelled(FollowerError):
    """The program itself ended a wait. No node replies with this."""

    code = 10


def error_for(code: int, message: str) -> FollowerError:
    """Turn a failed service result back into the error that caused it."""
    kinds = {kind.code: kind for kind in FollowerError.__subclasses__()}
    return kinds.get(code, FollowerError)(message)
