/* Preload this when an MPI job has more ranks than cores. MPICH waits by spinning, which then costs
 * a scheduler time slice per message; here an idle poll gives the core away instead.
 *
 *   cc -O2 -shared -fPIC yield.c -o yield.so
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>

unsigned ucp_worker_progress(void* worker) {
  static unsigned (*next)(void*);
  if (!next) next = dlsym(RTLD_NEXT, "ucp_worker_progress");
  if (!next) next = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
  unsigned events = next(worker);
  if (!events) sched_yield();
  return events;
}

int epoll_wait(int fd, struct epoll_event* events, int capacity, int timeout) {
  static int (*next)(int, struct epoll_event*, int, int);
  if (!next) next = dlsym(RTLD_NEXT, "epoll_wait");
  int ready = next(fd, events, capacity, timeout);
  if (!ready && !timeout) sched_yield();
  return ready;
}

int poll(struct pollfd* fds, nfds_t count, int timeout) {
  static int (*next)(struct pollfd*, nfds_t, int);
  if (!next) next = dlsym(RTLD_NEXT, "poll");
  int ready = next(fds, count, timeout);
  if (!ready && !timeout) sched_yield();
  return ready;
}
