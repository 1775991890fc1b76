"""The two ways in which functions are compiled with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
# Compiled code here allocates nothing, so it needs no reference counting, which is slow to compile and run.
_compile = partial(njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


class _Decorator(Protocol):
    def __call__(self, function: Function) -> Function: ...


def helper(function: Function) -> Function:
    """Compile a function that only other compiled code calls, to be inlined there."""
    return cast(Function, _compile(function, forceinline=True, no_cpython_wrapper=True))


def entry_point(*depends_on: str, **options: Any) -> _Decorator:
    """Compile a function for Python to call without the GIL, and cache it on disk.

    Numba notices changes only in the function's own file. `depends_on` names the package's other files
    whose code or constants get compiled in, so that an upgrade can never leave an old kernel in use.
    """
    sources = b"".join((Path(__file__).parent / name).read_bytes() for name in depends_on)

    def decorate(function: Function) -> Function:
        function.__qualname__ += "_" + sha256(sources).hexdigest()[:8]
        compiled = _compile(function, nogil=True, **options)
        # Where neither the package nor the home folder can be written to, every process compiles anew.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return decorate
