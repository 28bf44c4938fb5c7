"""The errors that sedadapt raises on purpose. Each message is one line that names the file and the cause."""


class SedadaptError(Exception):
    """Base class of every error that the user can put right."""


class InputError(SedadaptError):
    """A file, folder or setting cannot be used as given."""


class OutputError(SedadaptError):
    """A result cannot be written without losing something."""


class ExportError(SedadaptError):
    """An exported detector does not behave like the one that it came from."""


class ClusterError(SedadaptError):
    """Another machine that shares the work cannot be reached."""
