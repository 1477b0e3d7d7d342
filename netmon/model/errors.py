"""The error that is the user's to mend."""


class NetmonError(ValueError):
    """Bad input or a bad setting. The message names the cause and the way out."""
