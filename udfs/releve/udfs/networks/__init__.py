"""Neural networks on image patches. Importing this package imports no PyTorch."""

from importlib.util import find_spec


class NetworkError(ValueError):
    """A network cannot be had or trained. The message names the cause and the remedy."""


def require_extra() -> None:
    if missing := [name for name in ("torch", "transformers") if find_spec(name) is None]:
        raise NetworkError(
            f"Neural networks need the cnn extra, and {missing[0]} is not installed. Run make cnn in Relevé's folder, "
            'or in an environment of your own: pip install ".[cnn]"'
        )
