"""An encrypted line of the Nordic UART service, once its base64 is undone. The spec is ble.md."""

from construct import Bytes, Const, GreedyBytes, Int32ul, OffsettedEnd, Struct

TAG_BYTES = 8

RECORD = Struct(
    "ciphertext" / OffsettedEnd(-Int32ul.sizeof() - TAG_BYTES, GreedyBytes),
    "counter" / Int32ul,
    "tag" / Bytes(TAG_BYTES),
)
NONCE = Struct(Const(b"micronilm"), "counter" / Int32ul)
