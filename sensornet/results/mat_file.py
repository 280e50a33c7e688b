"""MAT files of level 5 whose text survives in MATLAB and Octave.

scipy stores text as UTF-8 and gives its length in characters, which Octave reads as a length in
bytes (scipy issue 4431). So its output is recoded to UTF-16, which MATLAB itself writes.
"""

import io
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import Any

lazy from scipy.io import savemat

_HEADER_BYTES = 128
# The format's codes for the types of data elements.
_MATRIX, _COMPRESSED, _UTF8, _UTF16, _UTF32 = 14, 15, 16, 17, 18
# scipy writes in the machine's byte order.
_TAG = struct.Struct("=II")
_ORDER = "le" if sys.byteorder == "little" else "be"


def mat_file(variables: dict[str, Any]) -> bytes:
    written = io.BytesIO()
    savemat(written, variables, long_field_names=True, oned_as="column")
    content = memoryview(written.getvalue())
    parts = [bytes(content[:_HEADER_BYTES])]
    for variable in _elements(content[_HEADER_BYTES:]):
        compressed = zlib.compress(_recoded(*variable))
        parts += [_TAG.pack(_COMPRESSED, len(compressed)), compressed]
    return b"".join(parts)


def _elements(content: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each data element's type, its data, and the whole of it with its tag and padding."""
    while content:
        kind, size = _TAG.unpack_from(content)
        if kind >> 16:
            # Up to four bytes of data fit inside the tag.
            kind, data, end = kind & 0xFFFF, content[4 : 4 + (kind >> 16)], _TAG.size
        else:
            data, end = content[_TAG.size : _TAG.size + size], _TAG.size + size + -size % 8
        yield kind, data, content[:end]
        content = content[end:]


def _recoded(kind: int, data: memoryview, whole: memoryview) -> bytes:
    if kind == _MATRIX:
        return _element(kind, b"".join(_recoded(*part) for part in _elements(data)))
    if kind != _UTF8 or (text := str(data, "utf-8")).isascii():
        return bytes(whole)
    if max(text) <= "\uffff":
        return _element(_UTF16, text.encode(f"utf-16-{_ORDER}"))
    # The stored length counts an emoji as one, and only UTF-32 agrees.
    return _element(_UTF32, text.encode(f"utf-32-{_ORDER}"))


def _element(kind: int, data: bytes) -> bytes:
    return _TAG.pack(kind, len(data)) + data + bytes(-len(data) % 8)
