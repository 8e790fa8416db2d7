"""AES-CCM (RFC 3610), with a nonce of 13 bytes and no associated data. `cryptolib` has only the block cipher."""

import sys

from cryptolib import aes

if sys.implementation.name != "micropython":
    from nilmcore._host import const


_ECB = const(1)


def crypt(key: bytes, nonce: bytes, message: bytearray, tag_bytes: int, opening: bool) -> bytes:
    """Encrypts in place, or with `opening` decrypts. Returns the tag that the encrypted message must have."""
    cipher = aes(key, _ECB)

    def encrypt(block: int) -> int:
        return int.from_bytes(cipher.encrypt(block.to_bytes(16, "big")), "big")

    size = len(message)
    # A block of flags, nonce and number: the first flags give the tag's size, and both say "16-bit number".
    tag = encrypt(int.from_bytes(bytes(((tag_bytes - 2) << 2 | 1,)) + nonce, "big") << 16 | size)
    stream = int.from_bytes(b"\1" + nonce, "big") << 16
    for start in range(0, size, 16):
        length = min(16, size - start)
        padding = 8 * (16 - length)
        given = int.from_bytes(message[start : start + length], "big")
        turned = given ^ encrypt(stream + 1 + start // 16) >> padding
        tag = encrypt(tag ^ (turned if opening else given) << padding)
        message[start : start + length] = turned.to_bytes(length, "big")
    return (tag ^ encrypt(stream)).to_bytes(16, "big")[:tag_bytes]
