"""Every error that the product raises on purpose. Each message is one line, fit to show to a user."""


class ArfError(Exception):
    """The root of them all."""


class SettingsError(ArfError, ValueError):
    """An option is out of range."""


class FrameError(ArfError, ValueError):
    """An array cannot be denoised: its shape or type is wrong, or it holds NaN."""


class ModelError(ArfError):
    """A model file is missing, damaged or foreign."""


class TrainingError(ArfError):
    """The training material cannot be used."""


class SourceError(ArfError):
    """An input cannot be opened, or broke off while it was read."""


class SinkError(ArfError):
    """An output cannot be written."""
