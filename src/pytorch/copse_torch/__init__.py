"""copse as a back end of torch.distributed, under the name "copse"."""

import atexit
import functools
import multiprocessing.util
import os
import weakref
from importlib import import_module
from types import ModuleType

_known_worlds: weakref.WeakSet[object] = weakref.WeakSet()


# PyTorch calls this as it is imported, perhaps from the last line of this very file. So it comes
# first, and imports PyTorch only when it runs.
def register() -> None:
    """Makes the back end known to torch.distributed. Importing either package does that."""
    import torch.distributed

    if torch.distributed.is_available():
        torch.distributed.Backend.register_backend(
            "copse", _make_backend, extended_api=True, devices=["cpu"]
        )


def _make_backend(options: object, _backend_options: object) -> object:
    import torch

    _end_with_process(os.getpid())
    world = torch.distributed.group.WORLD
    if world is not None and world not in _known_worlds:
        _known_worlds.add(world)
        _extension().end_if_orphaned()
    return _extension().make_backend(options, os.path.dirname(torch.__file__) + os.sep)


@functools.cache
def _end_with_process(_process: int) -> None:
    """A rank that multiprocessing has forked runs that module's finalizers, and no exit handler."""
    if multiprocessing.parent_process() and multiprocessing.get_start_method() != "spawn":
        multiprocessing.util.Finalize(None, _extension().end_before_exit, exitpriority=-100)


@functools.cache
def _extension() -> ModuleType:
    """Loads the compiled part, which only a program that uses copse needs."""
    import torch

    built_for = import_module("._built_for", __name__).TORCH_VERSION
    if torch.__version__ != built_for:
        raise ImportError(
            f"copse_torch was built for PyTorch {built_for}, but this is {torch.__version__}. "
            "Install it again with: pip install --no-build-isolation --no-cache-dir "
            "--force-reinstall --no-deps SOURCE"
        )
    extension = import_module("._native", __name__)
    # Exit handlers may still communicate. Their arguments are dropped once all of them have run.
    atexit.register(id, extension.make_exit_guard())
    return extension


register()
