"""The `faber` command of the package, which is also `python -m faber`."""

import os
import signal
import sys
from typing import NoReturn

from faber._compiler import COMPILER


def main() -> NoReturn:
    # Python ignores these, and the compiler would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMPILER, ["faber", *sys.argv[1:]])


if __name__ == "__main__":
    main()
