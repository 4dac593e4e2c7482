"""What a worker prints, of which a log keeps the start and the end."""

import fcntl
import os
import tempfile

KEPT_BYTES = 2**19  # at each end


class Output:
    """A file that a worker appends to. It is emptied into memory before it can fill a disk."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lasts as long as the worker
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)  # tempfile does not heed the mode "a"
        self._start = b""
        self._end = b""
        self._size = 0

    def fileno(self) -> int:
        return self._file.fileno()

    def _drain(self, size: int) -> None:
        room = KEPT_BYTES - len(self._start)
        self._start += os.pread(self.fileno(), room, 0)
        from_here = max(room, size - KEPT_BYTES)
        self._end = (self._end + os.pread(self.fileno(), KEPT_BYTES, from_here))[-KEPT_BYTES:]
        self._size += size
        self._file.truncate(0)

    def keep_small(self) -> None:
        """Call this now and then, while the worker prints."""
        size = os.fstat(self.fileno()).st_size
        if size > 2 * KEPT_BYTES:
            self._drain(size)

    def take(self) -> bytes:
        """What was printed since the last call of this."""
        if size := os.fstat(self.fileno()).st_size:
            self._drain(size)
        left_out = self._size - len(self._start) - len(self._end)
        gap = f"\n[{left_out:,} bytes are left out here]\n".encode() if left_out > 0 else b""
        printed = self._start + gap + self._end
        self._start = b""
        self._end = b""
        self._size = 0
        return printed
