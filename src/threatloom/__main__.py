"""The process behind the `threatloom` command."""

import atexit
import os
import sys
from contextlib import suppress


def run() -> None:
    """Run the command, then leave without freeing the models piece by piece, which is slow."""
    status: list[int] = []

    @atexit.register  # before any other handler, so that it runs after them all
    def leave() -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            if status:
                os._exit(status[0])

    from threatloom.cli.app import main

    try:
        main()
    except SystemExit as done:
        status += [done.code] if isinstance(done.code, int) else []
        raise


if __name__ == "__main__":
    run()
