"""The script that MicroPython is given, in the flash's folder and with the rig's folder last on its path.

It makes the flash the root of all files, so that `mpremote rm -r :/` means the board's and not the PC's.
"""

import os
import sys

import vfs

if __name__ == "__main__":
    flash, rig = vfs.VfsPosix(os.getcwd()), vfs.VfsPosix(sys.path[-1])
    vfs.umount("/")
    vfs.mount(flash, "/")
    vfs.mount(rig, "/rig")
    os.chdir("/")
    sys.path[:] = ["", "/rig"]

    from micronilm.simulator.standins.boot import boot

    boot()
