"""ledger.recent, the small file that a board rewrites at each save. ledger.md is its spec."""

import zlib

import construct as c

_BODY = c.Struct(
    c.Const(1, c.Int8ul),
    "base" / c.Int32ul,
    "pending_ws" / c.Int32ul,
    "grown_wh" / c.PrefixedArray(c.Int8ul, c.Int16ul),
)
RECENT = c.Struct("body" / c.RawCopy(_BODY), c.Checksum(c.Int32ul, zlib.crc32, c.this.body.data))
