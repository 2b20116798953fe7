"""Talking to someone else's program, which may hang, die or write without end."""

import os
import selectors
import subprocess
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress

import psutil

from azlite.runtime.errors import AzliteError

MAX_LINE_BYTES = 1 << 20
_REPORTED_CHARACTERS = 400
_SECONDS_TO_QUIT = 1.0


class Program:
    """A running program. No wait lasts beyond `timeout` after it was started or last written to."""

    def __init__(self, name: str, command: Sequence[str], timeout: float, farewell: bytes = b"") -> None:
        self._name, self._timeout, self._deadline = name, timeout, time.monotonic() + timeout
        self.unread = b""
        self._last_line = self._errors = b""
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        except OSError as error:
            raise AzliteError(f"Player {name}: cannot start {command[0]}: {error.strerror}.") from error
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._pipes = selectors.PollSelector()
        for output in self._output, self._process.stderr:
            self._pipes.register(output, selectors.EVENT_READ)
        self.close = weakref.finalize(self, _end, self._process, farewell)

    def write(self, *lines: str) -> None:
        self._deadline = time.monotonic() + self._timeout
        message = "".join(f"{line}\n" for line in lines).encode()
        # If it has died, the next read says how.
        with suppress(BrokenPipeError):
            if self._input.write(message) != len(message):
                raise self.failure("does not read its input")

    def close_input(self) -> None:
        self._input.close()

    def read_line(self, awaited: str) -> str | None:
        """The next line without its margins, or None at the end of the output."""
        while b"\n" not in self.unread and self._output in self._pipes.get_map():
            if len(self.unread) > MAX_LINE_BYTES:
                raise self.failure("wrote a line of over 1 MB")
            self._receive(awaited)
        line, newline, self.unread = self.unread.partition(b"\n")
        self._last_line = line.strip() or self._last_line
        return line.decode("utf-8-sig", "replace").strip() if line or newline else None

    def exit_status(self) -> int:
        """Wait for its end, leaving the rest of its output unused."""
        while self._pipes.get_map():
            self.unread = b""
            self._receive("its exit")
        try:
            return self._process.wait(self._deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise self._lateness("its exit") from None

    def failure(self, what: str) -> AzliteError:
        """End the program, and report `what` it did, with its last words."""
        _kill(self._process)
        self.close()
        report = f"Player {self._name} {what}."
        for label, output in ("Its last line", self._last_line), ("Its standard error ends", self._errors):
            if text := output[-_REPORTED_CHARACTERS:].decode(errors="replace").strip():
                report += f"\n{label}: {text}"
        return AzliteError(report)

    def _receive(self, awaited: str) -> None:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise self._lateness(awaited)
        for pipe, _ in self._pipes.select(seconds_left):
            chunk = os.read(pipe.fd, 1 << 14)
            if not chunk:
                self._pipes.unregister(pipe.fileobj)
            elif pipe.fileobj is self._output:
                self.unread += chunk
            else:
                self._errors = (self._errors + chunk)[-_REPORTED_CHARACTERS:]

    def _lateness(self, awaited: str) -> AzliteError:
        return self.failure(
            f"was stopped after {self._timeout:g} s of waiting for {awaited}. "
            "Check that it flushes its output, or give it a longer timeout"
        )


def _end(process: subprocess.Popen[bytes], farewell: bytes) -> None:
    assert process.stdin
    with process:
        with suppress(OSError, ValueError):
            process.stdin.write(farewell)
        process.stdin.close()
        try:
            process.wait(_SECONDS_TO_QUIT)
        except subprocess.TimeoutExpired:
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Its children go too, since the command is often a script that starts the real program."""
    if process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            for child in children:
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()
