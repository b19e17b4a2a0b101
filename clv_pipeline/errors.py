"""The ways in which work stops on purpose."""


class ClvError(Exception):
    """A problem that the user can fix. The message names the cause and is shown without a traceback."""


class NotEnoughData(ClvError):
    """The history is too short or too thin for a model, which steps aside and gives this reason."""
