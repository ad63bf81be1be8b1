"""Outbox format 3: in a serialised Encounter, each View ends with a crop, and the Place with a box.

The views lie in the middle of the message, and CDR aligns each value to its size, so the message
is copied field by field. The generated classes cannot read the older layout.
"""

import io
import sqlite3
from contextlib import suppress

_HEADER = 4
"""Bytes before the data, from whose end alignment counts."""
_EMPTY_REGION, _EMPTY_BOX = bytes(17), bytes(80)


def add_crops(sql: sqlite3.Connection) -> None:
    sql.create_function("with_crops", 1, _with_crops)
    sql.execute("UPDATE waiting SET message = with_crops(message)")


def _with_crops(message: bytes) -> bytes:
    """A damaged message stays as it is, and is reported when its turn comes."""
    old = io.BytesIO(message)
    new = bytearray(old.read(_HEADER))

    def copy(size: int, alignment: int = 4) -> int:
        old.read((_HEADER - old.tell()) % alignment)
        if len(data := old.read(size)) < size:
            raise EOFError
        new.extend(bytes((_HEADER - len(new)) % alignment) + data)
        return int.from_bytes(data[:4], "little")

    def strings(count: int) -> None:
        for _ in range(count):
            copy(copy(4))

    def blocks() -> None:
        for _ in range(copy(4)):
            strings(1)
            copy(4 * copy(4))

    with suppress(EOFError):
        copy(8)  # stamp
        strings(2)  # frame_id, id
        copy(5)  # revision, final
        strings(2)  # source, track
        strings(copy(4))  # visible_with
        strings(1)  # fingerprint
        copy(20)  # start, frames, frame_width, frame_height
        blocks()
        for _ in range(copy(4)):
            copy(25)  # stamp, box
            strings(1)  # picture
            blocks()
            new.extend(_EMPTY_REGION)
        copy(4)  # objectness
        strings(2)  # continues, the place's frame_id
        copy(76, alignment=8)  # x, y, z, size, seen_from, measurements
        strings(1)  # epoch
        return bytes(new) + bytes((_HEADER - len(new)) % 8) + _EMPTY_BOX
    return message
