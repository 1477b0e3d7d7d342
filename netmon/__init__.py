"""netmon learns which of a plant's signals drive which, and alerts when a link is lost or appears."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netmon.api.data import read
    from netmon.api.detect import detect
    from netmon.api.module import identify_module
    from netmon.api.replay import replay
    from netmon.model.errors import NetmonError
    from netmon.publish.module_plots import plot_module

__all__ = ["NetmonError", "detect", "identify_module", "plot_module", "read", "replay"]

# Imported on first use, so that the command line starts without numpy.
_HOMES = {
    "NetmonError": "netmon.model.errors",
    "detect": "netmon.api.detect",
    "identify_module": "netmon.api.module",
    "plot_module": "netmon.publish.module_plots",
    "read": "netmon.api.data",
    "replay": "netmon.api.replay",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netmon' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
