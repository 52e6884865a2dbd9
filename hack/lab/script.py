"""How the programs in hack/ end."""

import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from .tools import LabError


def run_script(main: Callable[[], int | None], interrupted: int = 1) -> NoReturn:
    """SIGTERM counts as Ctrl-C, so that `main` stops what it started. An error that we expect gets no traceback."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(interrupted)
    except (LabError, TimeoutError) as error:
        sys.exit(str(error))
