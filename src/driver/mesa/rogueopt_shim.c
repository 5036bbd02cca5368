/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_shim.c
 *
 * \brief Hands the DRM shim's jobs and memory to rogueopt's virtual GPU.
 *
 * A process has one connection, with numbers in the host's order:
 *
 *    shim:     the key, SHIM_MARK, and a byte with the version, which carries
 *              the descriptor of the file that holds all buffers
 *    rogueopt: one byte
 *
 * Then the shim sends a struct message for each event. For COMPUTE, COPY and
 * FILL it waits for a byte: 1 if the work is done, 0 if the device is lost.
 * The shim's fences are always signalled, so a job must end in its ioctl.
 */

#include "drm-shim/drm_shim.h"
#include "drm-uapi/pvr_drm.h"
#include "rogueopt_internal.h"
#include "rogueopt_shim.h"
#include "util/simple_mtx.h"
#include "util/u_atomic.h"
#include "util/u_debug.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define PROTOCOL_VERSION 1

/* Stands where a shader's request has its size. */
#define SHIM_MARK UINT32_MAX

/* A compute job's stream has a header and the border colour table before it. */
#define CONTROL_STREAM_OFFSET 16
#define CONTROL_STREAM_MASK BITFIELD64_RANGE(2, 38)

enum kind { OPEN, MAP, UNMAP, DRAW, TRANSFER, COMPUTE, COPY, FILL };

struct message {
   uint64_t kind;
   uint64_t device; /** Each Vulkan device has a descriptor of its own. */
   uint64_t address;
   uint64_t size;
   uint64_t source; /** An offset in the file, an address, or a word. */
};

static struct {
   simple_mtx_t lock;
   struct rogueopt_socket sock;
   bool was_sought; /** Only the first connection has seen every mapping. */
   bool is_expected; /** False if the application runs on its own. */
} gpu = { .lock = SIMPLE_MTX_INITIALIZER, .sock = { .fd = -1 } };

static bool send_memory(struct rogueopt_socket *sock)
{
   uint8_t version = PROTOCOL_VERSION;
   struct iovec data = { .iov_base = &version, .iov_len = sizeof(version) };
   union {
      struct cmsghdr header;
      char room[CMSG_SPACE(sizeof(int))];
   } control;
   const struct msghdr msg = {
      .msg_iov = &data,
      .msg_iovlen = 1,
      .msg_control = &control,
      .msg_controllen = sizeof(control),
   };

   memset(&control, 0, sizeof(control));
   control.header.cmsg_level = SOL_SOCKET;
   control.header.cmsg_type = SCM_RIGHTS;
   control.header.cmsg_len = CMSG_LEN(sizeof(int));
   memcpy(CMSG_DATA(&control.header), &shim_device.mem_fd, sizeof(int));

   /* A new socket has room for this, so the call does not have to wait. */
   return sendmsg(sock->fd, &msg, MSG_NOSIGNAL) == sizeof(version);
}

static void connect_to_gpu(void)
{
   const char *name = debug_get_option("ROGUEOPT_SOCKET", NULL);
   const char *key = debug_get_option("ROGUEOPT_KEY", "");
   const unsigned wait_ms = debug_get_num_option("ROGUEOPT_WAIT_MS", 0);
   const uint32_t mark = SHIM_MARK;
   uint8_t ready;

   gpu.was_sought = true;
   gpu.is_expected = name != NULL;

   if (!name || !rogueopt_connect(&gpu.sock, name, wait_ms) ||
       !rogueopt_send(&gpu.sock, key, strlen(key)) ||
       !rogueopt_send(&gpu.sock, &mark, sizeof(mark)) ||
       !send_memory(&gpu.sock) ||
       !rogueopt_receive(&gpu.sock, &ready, sizeof(ready)))
      rogueopt_disconnect(&gpu.sock);

   /* A job may take any time, and the virtual GPU has its own watchdog. */
   gpu.sock.deadline_ns = INT64_MAX;
}

/**
 * \brief Sends a message, and waits for the work that it asks for, if any.
 *
 * \return False if there was such work, and it is not done.
 */
static bool tell(int fd, struct message message)
{
   const bool is_work = message.kind >= COMPUTE;
   uint8_t done = 0;

   message.device = fd;

   simple_mtx_lock(&gpu.lock);

   if (!gpu.was_sought)
      connect_to_gpu();

   if (gpu.sock.fd < 0 ||
       !rogueopt_send(&gpu.sock, &message, sizeof(message)) ||
       (is_work && !rogueopt_receive(&gpu.sock, &done, sizeof(done)))) {
      rogueopt_disconnect(&gpu.sock);

      if (is_work && gpu.is_expected)
         fputs("rogueopt: the virtual GPU does not answer\n", stderr);
   }

   const bool ok = done || !is_work || !gpu.is_expected;

   simple_mtx_unlock(&gpu.lock);
   return ok;
}

static int fail_with(int error)
{
   errno = error;
   return -1;
}

/**
 * \brief Finds a buffer, and takes no reference to it.
 *
 * drm_shim_bo_put() frees a buffer unless its count becomes zero, so it cannot
 * give a reference back. The caller's handle keeps the buffer alive.
 */
static struct shim_bo *find_bo(int fd, uint32_t handle)
{
   struct shim_bo *bo = drm_shim_bo_lookup(drm_shim_fd_lookup(fd), handle);

   if (bo)
      p_atomic_dec(&bo->refcount);

   return bo;
}

static int create_bo(int fd, UNUSED unsigned long request, void *arg)
{
   struct drm_pvr_ioctl_create_bo_args *args = arg;
   struct shim_bo *bo = calloc(1, sizeof(*bo));

   if (!bo || drm_shim_bo_init(bo, args->size)) {
      free(bo);
      return fail_with(ENOMEM);
   }

   args->handle = drm_shim_bo_get_handle(drm_shim_fd_lookup(fd), bo);
   drm_shim_bo_put(bo);
   return 0;
}

/** \brief Returns a buffer's pages, so that their next user finds zeros. */
static void free_bo(struct shim_bo *bo)
{
   if (fallocate(shim_device.mem_fd,
                 FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                 bo->mem_addr,
                 bo->size))
      perror("rogueopt: cannot clear a buffer");
}

static int get_bo_mmap_offset(int fd, UNUSED unsigned long request, void *arg)
{
   struct drm_pvr_ioctl_get_bo_mmap_offset_args *args = arg;
   struct shim_bo *bo = find_bo(fd, args->handle);

   if (!bo)
      return fail_with(ENOENT);

   args->offset = drm_shim_bo_get_mmap_offset(drm_shim_fd_lookup(fd), bo);
   return 0;
}

static int
create_vm_context(int fd, UNUSED unsigned long request, UNUSED void *arg)
{
   tell(fd, (struct message){ .kind = OPEN });
   return 0;
}

static int vm_map(int fd, UNUSED unsigned long request, void *arg)
{
   const struct drm_pvr_ioctl_vm_map_args *args = arg;
   const struct shim_bo *bo = find_bo(fd, args->handle);

   if (!bo)
      return fail_with(ENOENT);

   if (args->offset > bo->size || args->size > bo->size - args->offset)
      return fail_with(EINVAL);

   tell(fd,
        (struct message){ .kind = MAP,
                          .address = args->device_addr,
                          .size = args->size,
                          .source = bo->mem_addr + args->offset });
   return 0;
}

static int vm_unmap(int fd, UNUSED unsigned long request, void *arg)
{
   const struct drm_pvr_ioctl_vm_unmap_args *args = arg;

   tell(fd, (struct message){ .kind = UNMAP, .address = args->device_addr });
   return 0;
}

static int submit_job(int fd, const struct drm_pvr_job *job)
{
   struct message message = { .kind = DRAW };

   if (job->type == DRM_PVR_JOB_TYPE_TRANSFER_FRAG)
      message.kind = TRANSFER;

   if (job->type == DRM_PVR_JOB_TYPE_COMPUTE) {
      const char *stream = (const char *)(uintptr_t)job->cmd_stream;
      uint64_t base;

      if (job->cmd_stream_len < CONTROL_STREAM_OFFSET + sizeof(base))
         return fail_with(EINVAL);

      memcpy(&base, stream + CONTROL_STREAM_OFFSET, sizeof(base));
      message.kind = COMPUTE;
      message.address = base & CONTROL_STREAM_MASK;
   }

   return tell(fd, message) ? 0 : fail_with(EIO);
}

static int submit_jobs(int fd, UNUSED unsigned long request, void *arg)
{
   const struct drm_pvr_ioctl_submit_jobs_args *args = arg;
   const char *jobs = (const char *)(uintptr_t)args->jobs.array;

   for (size_t i = 0; i < args->jobs.count; i++) {
      if (submit_job(fd, (const void *)(jobs + i * args->jobs.stride)))
         return -1;
   }

   return 0;
}

/** \brief Does a transfer, or returns false if the device is lost. */
bool rogueopt_shim_transfer(int fd, const struct rogueopt_transfer *transfer)
{
   return tell(fd,
               (struct message){ .kind = transfer->is_fill ? FILL : COPY,
                                 .address = transfer->dst,
                                 .size = transfer->size,
                                 .source = transfer->src });
}

/** \brief Takes over the ioctls that concern memory and jobs. */
void rogueopt_shim_init(void)
{
#define HANDLER(name) \
   shim_device.driver_ioctls[_IOC_NR(DRM_IOCTL_PVR_##name) - DRM_COMMAND_BASE]
   HANDLER(CREATE_BO) = create_bo;
   HANDLER(GET_BO_MMAP_OFFSET) = get_bo_mmap_offset;
   HANDLER(CREATE_VM_CONTEXT) = create_vm_context;
   HANDLER(VM_MAP) = vm_map;
   HANDLER(VM_UNMAP) = vm_unmap;
   HANDLER(SUBMIT_JOBS) = submit_jobs;
#undef HANDLER

   shim_device.driver_bo_free = free_bo;
}
