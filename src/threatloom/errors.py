"""The one root exception."""


class ThreatloomError(Exception):
    """A failure that a user can act on. The message names the file, the cause and the remedy."""


class UsageError(ThreatloomError):
    """The options contradict each other, or name something that cannot be used for any report."""


class AgentError(ThreatloomError):
    """A role could not answer one question. The stage notes the gap and carries on."""
