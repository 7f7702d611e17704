"""The `mcp-sdk` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would run only once the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # With -P, a module in the folder where a client starts us cannot stand in for ours.
    return _native.run_command([sys.executable, "-P", "-m", __package__], sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
