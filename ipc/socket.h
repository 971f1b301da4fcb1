/* Unix stream sockets by path, in a folder of any depth. These return -1, with errno, on failure.
 * `flags` may be SOCK_NONBLOCK. */
#pragma once

int socket_connect(const char *path, int flags);
/* Only the owner can connect. */
int socket_listen(const char *path, int flags);
