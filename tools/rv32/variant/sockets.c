// Charges the system heap for one MQTT connection as lwIP and the Wi-Fi driver do, on the board's virtual time.
//
// What is written waits in whole segments until it is acknowledged. What has arrived waits in a buffer for each frame
// until it is read, and at worst the broker sends each packet as a frame. The limits are ESP-IDF's defaults. The sizes
// are fitted to release 0.2.0 on the official ESP32 image, and tests/tools/test_heap.py holds them to its figures.

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "py/runtime.h"
#include "system_heap.h"

#define SEGMENT_BYTES 1440
#define WINDOW_BYTES (4 * SEGMENT_BYTES) // each way
#define MOST_FRAMES 8 // six in the socket's mailbox, one that it has turned away and one being read

#define CONNECTION_COST 2800
#define SEGMENT_COST 1528
#define FRAME_COST 1750

static int connection = -1, charged, round_trip_us, wait_us;
static byte written[WINDOW_BYTES];
static size_t flying_bytes, written_bytes; // the first are on their way, and by Nagle's rule the rest wait for them
static size_t packet_left; // of the packet that is partly read

static size_t packet_bytes(const byte *packet, size_t known) {
    size_t size = 0, at = 1;
    for (; at < known && at < 5; at++) {
        size |= (packet[at] & 127) << 7 * (at - 1);
        if (packet[at] < 128) {
            break;
        }
    }
    return at + 1 + size;
}

static int segments(size_t bytes) {
    return (bytes + SEGMENT_BYTES - 1) / SEGMENT_BYTES;
}

// Of the first `most` bytes that wait to be read. `beyond` is what their last packet has after them.
static int frames_in(size_t most, size_t *beyond) {
    static byte waiting[WINDOW_BYTES];
    ssize_t known = recv(connection, waiting, WINDOW_BYTES, MSG_PEEK | MSG_DONTWAIT);
    size_t end = MIN(most, MAX(known, 0)), at = 0, size = packet_left;
    int frames = 0;
    for (; at < end; at += size, size = 0) {
        size = size ? size : packet_bytes(waiting + at, known - at);
        frames += segments(MIN(size, end - at));
    }
    *beyond = end ? at - end : packet_left;
    return frames;
}

static void account(int passing_frames) {
    int cost = 0;
    if (connection >= 0) {
        size_t beyond;
        int frames = frames_in(WINDOW_BYTES, &beyond) + passing_frames;
        cost = CONNECTION_COST + FRAME_COST * MIN(frames, MOST_FRAMES);
        cost += SEGMENT_COST * (segments(flying_bytes) + segments(written_bytes - flying_bytes));
    }
    system_heap_charge(cost - charged);
    charged = cost;
}

static void send_what_waits(void) {
    if (!flying_bytes) {
        flying_bytes = written_bytes;
        wait_us = round_trip_us;
    }
    account(0);
}

ssize_t sockets_write(int fd, const void *data, size_t size) {
    int kind;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &kind, &(socklen_t) {sizeof kind});
    if (kind != SOCK_STREAM) {
        return write(fd, data, size);
    }
    connection = fd;
    size = MIN(size, WINDOW_BYTES - written_bytes);
    memcpy(written + written_bytes, data, size);
    written_bytes += size;
    send_what_waits();
    errno = EAGAIN;
    return size ? size : -1;
}

ssize_t sockets_read(int fd, void *data, size_t size) {
    if (fd != connection) {
        return read(fd, data, size);
    }
    account(0);
    ssize_t found = recv(fd, data, size, MSG_PEEK);
    if (found > 0) {
        frames_in(found, &packet_left);
        read(fd, data, found);
        account(0);
    }
    return found;
}

int sockets_close(int fd) {
    if (fd == connection) {
        connection = -1;
        flying_bytes = written_bytes = packet_left = 0;
        account(0);
    }
    return close(fd);
}

static mp_obj_t set_round_trip(mp_obj_t ms) {
    round_trip_us = 1000 * mp_obj_get_int(ms);
    return mp_const_none;
}
MP_DEFINE_CONST_FUN_OBJ_1(sockets_set_round_trip_obj, set_round_trip);

// The broker is given what was written only as its acknowledgement comes back, so its answer is never early.
static mp_obj_t pass_time(mp_obj_t us) {
    if (flying_bytes && (wait_us -= mp_obj_get_int(us)) <= 0) {
        account(1);
        send(connection, written, flying_bytes, MSG_NOSIGNAL);
        memmove(written, written + flying_bytes, written_bytes -= flying_bytes);
        flying_bytes = 0;
        send_what_waits();
    }
    return mp_const_none;
}
MP_DEFINE_CONST_FUN_OBJ_1(sockets_pass_time_obj, pass_time);
