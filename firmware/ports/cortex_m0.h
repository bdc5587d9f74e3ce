/* Port for Cortex-M0 and M0+: -DRAM_TRACE_PORT='"ports/cortex_m0.h"'
 *
 * These have no cycle counter, so define RAM_TRACE_COUNTER as the address of a timer's count.
 * Define RAM_TRACE_COUNTS_DOWN if it counts down, and RAM_TRACE_CAPTURE as an address if a 1 must
 * be written there before each read. The timer must run through all values of timestamp_bits. */
#ifndef RAM_TRACE_PORT_CORTEX_M0_H
#define RAM_TRACE_PORT_CORTEX_M0_H

#if !defined(RAM_TRACE_COUNTER) && !defined(RAM_TRACE_TIMESTAMP)
#error                                                                                             \
    "a Cortex-M0 has no cycle counter: define RAM_TRACE_COUNTER as the address of a timer's count"
#endif

#if defined(RAM_TRACE_CAPTURE) && !defined(RAM_TRACE_TIMESTAMP)
#define RAM_TRACE_TIMESTAMP() (RAM_TRACE_REGISTER(RAM_TRACE_CAPTURE) = 1U, RAM_TRACE_COUNT())
#endif

#include "cortex_m.h" /* the lock is the same */

#endif
