"""The error for an invalid search query."""


class QueryError(ValueError):
    """An invalid value of `parameter`. The message says what is wrong, and what to use instead."""

    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(message)
        self.parameter = parameter


def describe_first_error(errors: list) -> tuple[str, str]:
    """Return the parameter name and the message of the first of pydantic's `errors`."""
    names = [part for part in errors[0]["loc"] if isinstance(part, str)]
    return names[-1], errors[0]["msg"].removeprefix("Value error, ")
