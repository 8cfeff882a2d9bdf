#include "lease.h"

enum { term_ms = 300, retry_ms = 100 };

int lease_poll(const struct lease_host* host, int owner) {
  const int64_t now = host->now_ms(host->user);
  if (host->claim(host->user, owner, now, now + term_ms) == 1) {
    host->on_acquired(host->user, now + term_ms);
  }
  return retry_ms;
}
