/* A stand-in for an existing C library. It does no I/O itself: its host gives it callbacks. */
#ifndef LEASE_H
#define LEASE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lease_host {
  void* user;
  int64_t (*now_ms)(void* user);
  /* Sets the shared record to (owner, until_ms) if it is free, expired or already this owner's.
     Blocks. Returns 1 if it did, 0 if not, and -1 on an error. */
  int (*claim)(void* user, int owner, int64_t now_ms, int64_t until_ms);
  void (*on_acquired)(void* user, int64_t until_ms);
};

/* Tries to take or renew the lease. Returns how many milliseconds to wait before the next try. */
int lease_poll(const struct lease_host* host, int owner);

#ifdef __cplusplus
}
#endif

#endif
