"""A child process with all that it starts in turn, as `npx` and `uvx` do, on each platform."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping

#: The variables that programs need to run, and that hold no secrets.
_INHERITED = (
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE "
    "PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE"
    if sys.platform == "win32"
    else "HOME LANG LOGNAME PATH SHELL TERM TMPDIR USER"
).split()


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | dict(extra)


def command_line(words: list[str], search_path: str | None) -> list[str]:
    if sys.platform != "win32":
        return words
    # `npx` is a batch file, which Windows does not find unaided, and gives to cmd.exe.
    program = shutil.which(words[0], path=search_path) or words[0]
    is_batch = program.lower().endswith((".bat", ".cmd"))
    if is_batch and any(re.search(r'["%!^&|<>\r\n]', word) for word in words[1:]):
        raise OSError("cmd.exe would read one of the arguments as a command")
    return [program, *words[1:]]


def end(pid: int, *, by_force: bool, has_exited: bool) -> None:
    """On Unix the child leads a process group, which lasts while anything is left in it."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if by_force else signal.SIGTERM)
    elif not has_exited:
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/pid", str(pid), "/t", "/f"], capture_output=True)
