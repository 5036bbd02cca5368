/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_socket.c
 *
 * \brief The connection to `rogueopt run`.
 *
 * This runs in somebody else's process. A socket in the abstract namespace
 * needs no folder, no child process and no inherited descriptor, and nothing
 * here raises a signal or waits without a deadline.
 */

#include "rogueopt_internal.h"
#include "util/macros.h"
#include "util/os_time.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NS_PER_MS INT64_C(1000000)

/**
 * \brief Opens a socket that is none of the standard streams.
 *
 * An application that has closed those may still print to them.
 */
static int open_socket(void)
{
   int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
   if (fd < 0 || fd > STDERR_FILENO)
      return fd;

   int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
   close(fd);
   return moved;
}

/**
 * \brief Returns whether the other end is our own user, or root.
 *
 * Once `rogueopt run` has ended, anybody may take its socket's name.
 */
static bool peer_is_trusted(int fd)
{
   struct ucred peer;
   socklen_t size = sizeof(peer);

   if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
      return false;

   return peer.uid == geteuid() || peer.uid == 0;
}

/**
 * \brief Connects to an abstract socket.
 *
 * \param[out] sock The connection.
 * \param[in] name The socket's name, without the leading zero byte.
 * \param[in] wait_ms How long all calls on the connection may take together.
 * \return Whether there is a connection.
 */
bool rogueopt_connect(struct rogueopt_socket *sock,
                      const char *name,
                      unsigned wait_ms)
{
   struct sockaddr_un address = { .sun_family = AF_UNIX };
   const size_t length = strlen(name);

   sock->fd = -1;
   sock->deadline_ns = os_time_get_nano() + wait_ms * NS_PER_MS;

   if (length >= sizeof(address.sun_path))
      return false;

   memcpy(&address.sun_path[1], name, length);

   sock->fd = open_socket();
   if (sock->fd < 0)
      return false;

   const socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
   if (connect(sock->fd, (const struct sockaddr *)&address, size) ||
       !peer_is_trusted(sock->fd)) {
      rogueopt_disconnect(sock);
      return false;
   }

   return true;
}

/**
 * \brief After a call has failed, waits until it is worth another try.
 *
 * \return False if the error is final, or the deadline has passed.
 */
static bool wait_to_retry(const struct rogueopt_socket *sock, short events)
{
   if (errno != EAGAIN && errno != EINTR)
      return false;

   const int64_t left_ms = (sock->deadline_ns - os_time_get_nano()) / NS_PER_MS;
   if (left_ms <= 0)
      return false;

   struct pollfd ready = { .fd = sock->fd, .events = events };
   return poll(&ready, 1, MIN2(left_ms, INT_MAX)) >= 0 || errno == EINTR;
}

/** \brief Sends all of the data, or returns false. */
bool rogueopt_send(struct rogueopt_socket *sock, const void *data, size_t size)
{
   for (size_t done = 0; done < size;) {
      const ssize_t sent =
         send(sock->fd, (const char *)data + done, size - done, MSG_NOSIGNAL);

      if (sent >= 0)
         done += sent;
      else if (!wait_to_retry(sock, POLLOUT))
         return false;
   }

   return true;
}

/** \brief Fills all of the buffer, or returns false. */
bool rogueopt_receive(struct rogueopt_socket *sock, void *data, size_t size)
{
   for (size_t done = 0; done < size;) {
      const ssize_t got = recv(sock->fd, (char *)data + done, size - done, 0);

      if (got > 0)
         done += got;
      else if (got == 0 || !wait_to_retry(sock, POLLIN))
         return false;
   }

   return true;
}

/** \brief Closes the connection, if there is one. */
void rogueopt_disconnect(struct rogueopt_socket *sock)
{
   if (sock->fd >= 0)
      close(sock->fd);

   sock->fd = -1;
}
