// Read before the unix port's modsocket.c, so that its sockets go through sockets.c.
#include <unistd.h>

ssize_t sockets_read(int fd, void *data, size_t size);
ssize_t sockets_write(int fd, const void *data, size_t size);
int sockets_close(int fd);
#define read(fd, data, size) sockets_read(fd, data, size)
#define write(fd, data, size) sockets_write(fd, data, size)
#define close(fd) sockets_close(fd)
