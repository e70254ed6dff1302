#include "runtime/float_mode.h"

/* The host's state while ours has displaced it; otherwise a plain one. */
static _Thread_local uint64_t displaced = DOP_PLAIN_FLOAT_MODE;

void dop_displace_float_mode(uint64_t saved) {
  displaced = saved;
  dop_set_float_state((saved & ~(uint64_t)DOP_FLOAT_MODE_BITS) | DOP_PLAIN_FLOAT_MODE);
}

void dop_restore_float_state(uint64_t saved) {
  if (!dop_float_mode_is_plain(saved)) displaced = DOP_PLAIN_FLOAT_MODE;
  dop_set_float_state(saved);
}

void dop_call_in_hosts_float_mode(void (*call)(void *data), void *data) {
  const uint64_t hosts = displaced;
  if (dop_float_mode_is_plain(hosts)) {
    call(data);
    return;
  }
  dop_restore_float_state(hosts);
  call(data);
  dop_displace_float_mode(hosts);
}
