"""Runs on a simulated board: moves onto littlefs, and logs what a power cut at each flash write would leave.

Each write is judged half done and done, by mounting the flash afresh as a boot would. A write to a block
that the last such boot never read cannot change the verdict, which saves most of the mounts.
"""

import os
from binascii import crc32

import vfs

BLOCK_BYTES, BLOCKS = 4096, 256
log = open("/cuts.log", "w")  # noqa: SIM115


class Flash:
    def __init__(self):
        self.bytes = memoryview(bytearray(b"\xff" * BLOCK_BYTES * BLOCKS))
        self.verdict = None
        self.judging = False
        self.blocks_read = set()

    def readblocks(self, block, buffer, offset=0):
        if self.judging:
            self.blocks_read.add(block)
        at = block * BLOCK_BYTES + offset
        buffer[:] = self.bytes[at : at + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        at = block * BLOCK_BYTES + offset
        for size in len(buffer) // 2, len(buffer):
            self.bytes[at : at + size] = buffer[:size]
            if block in self.blocks_read:
                self.judge()
            if self.verdict:
                print(self.verdict, file=log)
                log.flush()

    def judge(self):
        self.judging, self.blocks_read = True, set()
        self.verdict = what_would_boot()
        self.judging = False

    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\xff" * BLOCK_BYTES)
        return {4: BLOCKS, 5: BLOCK_BYTES}.get(operation, 0)


def fingerprint(files, path):
    """The sum of the checksums of a file's name and content, or of all the files in a folder."""
    if files.stat(path)[0] & 0x4000:
        return sum(fingerprint(files, path + "/" + entry[0]) for entry in files.ilistdir(path))
    with files.open(path, "rb") as stream:
        return crc32(path.encode() + stream.read())


def what_would_boot():
    files = vfs.VfsLfs2(flash, readsize=1024)
    paths = ["ledger.nilm", "calibration.json"]
    names = [entry[0] for entry in files.ilistdir("")]
    if "main.py" in names:
        with files.open("main.py", "r") as stream:
            script = stream.read()
        both = ["slot_a", "slot_b", "main.undo" if "main.undo" in names else "main.back", "main.next"]
        paths += ["main.py"] + (both if "trial" in script else [script.split('"')[1]])
    return sum(fingerprint(files, path) for path in paths)


flash = Flash()
vfs.VfsLfs2.mkfs(flash)
vfs.mount(vfs.VfsLfs2(flash), "/flash")
os.chdir("/flash")
for name in "ledger.nilm", "calibration.json":
    with open(name, "w") as stream:
        stream.write(name * 50)
flash.judge()
