from typing import Any, TypeVar

from faber._interface import Type

_Self = TypeVar("_Self")
version: str

class State:
    def __new__(cls, counted: bytes, /) -> State: ...
    def integer(self, position: int, /) -> int: ...

class Function:
    def __new__(
        cls: type[_Self],
        parameters: Type,
        results: Type,
        failure: Type | None,
        state: State,
        reads: list[int],
        writes: list[int],
        size_count: int,
        entries: dict[bytes, bytes],
        /,
    ) -> _Self: ...
    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...

def load_entry(path: bytes, /) -> int: ...
def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def live_blocks() -> int: ...
