/* A Camera Link serial library with one port, which leads to the terminal in CLSERIAL_TEST_PORT. */
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { IN_USE = -10003, TIMEOUT = -10004, BAD_INDEX = -10005, BAD_HANDLE = -10006, BAD_BAUD = -10008 };
enum { BAUD_9600 = 1, BAUD_115200 = 16 };

static int port = -1;

int32_t clSerialInit(uint32_t index, void **handle) {
    if (index != 0) return BAD_INDEX;
    if (port >= 0) return IN_USE;
    port = open(getenv("CLSERIAL_TEST_PORT"), O_RDWR | O_NOCTTY);
    *handle = &port;
    return 0;
}

int32_t clSetBaudRate(void *handle, uint32_t rate) {
    if (handle != &port) return BAD_HANDLE;
    return rate == BAUD_9600 || rate == BAUD_115200 ? 0 : BAD_BAUD;
}

int32_t clSerialRead(void *handle, char *buffer, uint32_t *size, uint32_t timeout_ms) {
    struct pollfd input = {port, POLLIN, 0};
    if (handle != &port) return BAD_HANDLE;
    for (uint32_t done = 0; done < *size; done++)
        if (poll(&input, 1, timeout_ms) < 1 || read(port, buffer + done, 1) != 1) return TIMEOUT;
    return 0;
}

int32_t clSerialWrite(void *handle, char *buffer, uint32_t *size, uint32_t timeout_ms) {
    if (handle != &port) return BAD_HANDLE;
    return write(port, buffer, *size) == *size ? 0 : TIMEOUT;
}

void clSerialClose(void *handle) {
    if (handle != &port) return;
    close(port);
    port = -1;
}
