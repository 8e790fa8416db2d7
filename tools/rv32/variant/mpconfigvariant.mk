# Debian's tree has none of the submodules that these need.
FROZEN_MANIFEST =
MICROPY_PY_BTREE = 0
MICROPY_PY_FFI = 0
MICROPY_PY_SSL = 0
MICROPY_PY_THREAD = 0
MICROPY_VFS_FAT = 0
MICROPY_VFS_LFS1 = 0

# zig only compiles and links. The host's gcc collects the names, and the steps that need binutils are left out.
override CPP = gcc -E
override CWARN =
override LDFLAGS_ARCH = -Wl,--gc-sections
override SIZE = true
override STRIP =

# The real `cryptolib`, on mbedtls's AES alone.
SRC_THIRDPARTY_C += lib/mbedtls/library/aes.c lib/mbedtls/library/platform_util.c
CFLAGS += -I$(TOP)/lib/mbedtls/include -DMBEDTLS_CONFIG_FILE=\"aes_only.h\"
$(BUILD)/extmod/modcryptolib.o: CFLAGS += -DMICROPY_SSL_MBEDTLS=1

$(BUILD)/modsocket.o: CFLAGS += -include sockets.h
