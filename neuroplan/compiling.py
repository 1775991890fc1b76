"""The two ways in which functions are compiled with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NoReturn, Protocol, cast

from numba import config, njit
from numba.core.caching import FunctionCache

from neuroplan.errors import NeuroplanError

# Compiled code here allocates nothing, so it needs no reference counting, which is slow to compile and run.
_compile = partial(njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


class _Decorator(Protocol):
    def __call__[Function: Callable[..., Any]](self, function: Function) -> Function: ...


class _RenewedCache(FunctionCache):  # type: ignore[misc]
    """A cache that starts afresh if a crash or a full disk has left one of its files cut short."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except EOFError, UnpicklingError:
            self.flush()
            return None


def _refuse_to_interpret(*arguments: Any) -> NoReturn:
    raise NeuroplanError("NUMBA_DISABLE_JIT is set, but neuroplan's kernels run only when compiled; unset it")


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled code calls, to be inlined there."""
    return cast(Function, _compile(function, forceinline=True, no_cpython_wrapper=True))


def entry_point(*depends_on: str, **options: Any) -> _Decorator:
    """Compile a function for Python to call without the GIL, and cache it on disk.

    Numba notices changes only in the function's own file. `depends_on` names the package's other files
    whose code or constants get compiled in, so that an upgrade can never leave an old kernel in use.
    """
    sources = b"".join((Path(__file__).parent / name).read_bytes() for name in depends_on)

    def decorate[Function: Callable[..., Any]](function: Function) -> Function:
        if config.DISABLE_JIT:
            return cast(Function, _refuse_to_interpret)
        function.__qualname__ += f"_{sha256(sources).hexdigest()[:8]}"
        compiled = _compile(function, nogil=True, **options)
        # Where neither the package nor the home folder can be written to, every process compiles anew.
        with suppress(RuntimeError):
            compiled._cache = _RenewedCache(function)
        return cast(Function, compiled)

    return decorate
