"""The ways in which one request fails. Each asks for a different response."""

from threatloom.errors import AgentError


class BadReply(AgentError):
    """Empty, prose, or the wrong shape. Asking again may help."""


class TooLong(AgentError):
    """The prompt or the reply does not fit. Only asking about less helps."""


class Unavailable(AgentError):
    """The server is busy or unreachable. Waiting may help."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Resend(AgentError):
    """The request has been adjusted to what the server or the model needs."""
