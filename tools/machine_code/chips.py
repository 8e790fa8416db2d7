"""The few hand-assembled instructions that stand in for MicroPython around a kernel, for each processor.

The driver walks a list of five-word records: function object, argument count, arguments, code, result.
The last record holds the address and the length of the memory to print before the program exits.
"""

from dataclasses import dataclass

RECORD_BYTES = 20


@dataclass(frozen=True)
class Chip:
    title: str
    architecture: str  # as mpy-cross names it
    qemu: tuple[str, ...]
    elf_machine: int
    start: bytes  # loads the first record's address from the word before it
    call: bytes
    finish: bytes
    identity: bytes  # stands for every conversion between objects and words
    floor_divide: bytes
    modulo: bytes


def _xtensa() -> Chip:
    def code(*words: int) -> bytes:
        return b"".join(word.to_bytes(3, "little") for word in words)

    def three(operation: int, result: int, left: int, right: int) -> int:
        return operation << 16 | result << 12 | left << 8 | right << 4

    def immediate(operation: int, target: int, base: int, value: int) -> int:
        return value << 16 | operation << 12 | base << 8 | target << 4 | 2

    def load(target: int, word: int) -> int:
        return immediate(2, target, 7, word)

    def put(target: int, value: int) -> int:
        return immediate(10, target, 0, value)

    entry, leave, syscall, call_a8 = 0x004136, 0x000090, 0x005000, 0x0008E0
    quos, rems, xor, srai_31, moveqz, add, and_ = 0xD2, 0xF2, 0x30, 0x31, 0x83, 0x80, 0x10
    # a4 is the truncated quotient, a5 the remainder, and a6 is -1 where flooring differs.
    divide = (three(quos, 4, 2, 3), three(rems, 5, 2, 3), three(xor, 6, 5, 3), three(srai_31, 6, 15, 6))
    divide_prefix = (entry, *divide, three(moveqz, 6, 5, 5))
    store_result, next_record = immediate(6, 10, 7, 4), immediate(12, 7, 7, RECORD_BYTES)
    return Chip(
        title="Xtensa",
        architecture="xtensawin",
        qemu=("qemu-xtensa", "-cpu", "de212"),
        elf_machine=94,
        start=code(0xFFFF71),  # l32r a7
        call=code(load(10, 0), load(11, 1), put(12, 0), load(13, 2), load(8, 3), call_a8, store_result, next_record),
        finish=code(put(2, 13), put(6, 1), load(3, 0), load(4, 1), syscall, put(2, 118), put(6, 0), syscall),
        identity=code(entry, leave),
        floor_divide=code(*divide_prefix, three(add, 2, 4, 6), leave),
        modulo=code(*divide_prefix, three(and_, 6, 6, 3), three(add, 2, 5, 6), leave),
    )


def _rv32() -> Chip:
    def code(*words: int) -> bytes:
        return b"".join(word.to_bytes(4, "little") for word in words)

    def three(operation: int, result: int, left: int, right: int) -> int:
        return operation | right << 20 | left << 15 | result << 7 | 0x33

    def immediate(operation: int, target: int, base: int, value: int) -> int:
        return (value & 0xFFF) << 20 | base << 15 | target << 7 | operation

    def load(target: int, word: int) -> int:
        return immediate(lw, target, s1, 4 * word)

    def put(target: int, value: int) -> int:
        return immediate(addi, target, 0, value)

    ra, t0, t1, t2, s1, a0, a1, a2, a3, a7 = 1, 5, 6, 7, 9, 10, 11, 12, 13, 17
    lw, addi, srai, jalr, ecall = 0x2003, 0x13, 0x40005013, 0x67, 0x73
    div, rem, xor, sltu, mul, add, and_ = 0x2004000, 0x2006000, 0x4000, 0x3000, 0x2000000, 0, 0x7000
    leave = immediate(jalr, 0, ra, 0)
    # t0 is the truncated quotient, t1 the remainder, and t2 is -1 where flooring differs.
    divide = (three(div, t0, a0, a1), three(rem, t1, a0, a1), three(xor, t2, t1, a1), immediate(srai, t2, t2, 31))
    divide_prefix = (*divide, three(sltu, a2, 0, t1), three(mul, t2, t2, a2))
    arguments = (load(a0, 0), load(a1, 1), put(a2, 0), load(a3, 2), load(t0, 3))
    store_result = a0 << 20 | s1 << 15 | 16 << 7 | 0x2023
    return Chip(
        title="RV32",
        architecture="rv32imc",
        qemu=("qemu-riscv32",),
        elf_machine=243,
        start=code(s1 << 7 | 0x17, load(s1, -1)),  # auipc, lw
        call=code(*arguments, immediate(jalr, ra, t0, 0), store_result, immediate(addi, s1, s1, RECORD_BYTES)),
        finish=code(put(a7, 64), put(a0, 1), load(a1, 0), load(a2, 1), ecall, put(a7, 93), put(a0, 0), ecall),
        identity=code(leave),
        floor_divide=code(*divide_prefix, three(add, a0, t0, t2), leave),
        modulo=code(*divide_prefix, three(and_, t2, t2, a1), three(add, a0, t1, t2), leave),
    )


XTENSA = _xtensa()
RV32 = _rv32()
CHIPS = (XTENSA, RV32)
