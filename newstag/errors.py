"""The failures that newstag expects. Each message names the cause and the remedy."""


class NewstagError(Exception):
    """The command line shows it as one line, and exits with `status`."""

    status = 1


class UsageError(NewstagError):
    status = 2


class InputError(NewstagError):
    """A whole file cannot be read."""


class BundleError(NewstagError):
    """A model folder is missing, damaged or from a newer release."""
