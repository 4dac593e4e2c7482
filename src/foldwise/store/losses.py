"""Tell the kind of a failure from its message, which is all that a cell keeps of a trial's."""

KILLED = "Its process was killed (SIGKILL), most likely for lack of memory."
CRASHED = "Its process crashed with"
OVER_MEMORY = "It used more than its memory_mb of"
_FULL_DISK = ("no space left on device", "disk quota exceeded", "disk is full")


def lacked_memory(message: str) -> bool:
    return message.startswith((KILLED, OVER_MEMORY, "MemoryError"))


def ended_its_process(message: str) -> bool:
    return message.startswith((KILLED, OVER_MEMORY, CRASHED))


def tells_of_a_full_disk(message: str) -> bool:
    return any(words in message.lower() for words in _FULL_DISK)
