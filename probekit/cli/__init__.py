"""The command line, and how it ends."""

import io
import logging
import signal
import sys

from probekit.cli.commands import app
from probekit.runtime.errors import InputError, on_command_line


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a tag that the locale cannot spell
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("probekit").addHandler(handler)
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with on_command_line():
            app(prog_name="probekit")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the output's path and the free disk space.", file=sys.stderr)
        sys.exit(1)
