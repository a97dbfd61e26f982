"""The two ways in which work stops for a reason that the user can act on."""


class InputError(Exception):
    """A file or setting is wrong. The message names it and gives the remedy."""


class Rejected(Exception):
    """A readable input cannot be judged. The message is the reason."""
