/* A sink for a stimulus port of the Instrumentation Trace Macrocell (ITM), whose output leaves a
 * Cortex-M3, M4, M7 or M33 on the SWO pin. Include this header in one file:
 *
 *     ram_trace_stream(ram_trace_itm_write, NULL, RAM_TRACE_BINARY);
 *
 * The debugger sets up the pin and its speed, and enables the ITM and the port. Until it has, every
 * block is refused. mtrace reads the ITM packets as they were captured. The code must be
 * privileged, and only one task may use the sink at a time. */
#ifndef RAM_TRACE_PORT_ITM_H
#define RAM_TRACE_PORT_ITM_H

#include "../ram_trace.h"
#include "cortex_m.h"

/* From 0 to 31. Port 0 usually carries printf(), whose output would split blocks. */
#ifndef RAM_TRACE_ITM_PORT
#define RAM_TRACE_ITM_PORT 1U
#endif

/* How often to look for room for one word. It covers a pin at a ten-thousandth of the core's clock.
 */
#ifndef RAM_TRACE_ITM_POLLS
#define RAM_TRACE_ITM_POLLS 100000U
#endif

/* All access to the hardware. The size of a store is the size of the packet that it sends. */
#ifndef RAM_TRACE_ITM_LOAD
#define RAM_TRACE_ITM_LOAD(address) RAM_TRACE_REGISTER(address)
#define RAM_TRACE_ITM_STORE(type, address, value) (*(volatile type *)(address) = (type)(value))
#endif

#define RAM_TRACE_ITM_STIMULUS_ (0xE0000000U + 4U * (RAM_TRACE_ITM_PORT))

/* The end of a block in which the port stalled. It goes out before the next block. */
static struct {
    uint8_t bytes[127];
    uint8_t length;
} ram_trace_itm_rest_;

RAM_TRACE_QUIET static inline int ram_trace_itm_enabled_(void)
{
    return (RAM_TRACE_ITM_LOAD(0xE000EDFCU) >> 24 & 1U) &&               /* DEMCR.TRCENA */
           (RAM_TRACE_ITM_LOAD(0xE0000E80U) & 1U) &&                     /* ITM_TCR.ITMENA */
           (RAM_TRACE_ITM_LOAD(0xE0000E00U) >> (RAM_TRACE_ITM_PORT)&1U); /* ITM_TER */
}

/* Sends one packet if the FIFO has room, and returns its number of bytes, or 0. Interrupts are
 * masked, because a handler that prints to another port could take that room. */
RAM_TRACE_QUIET static inline size_t ram_trace_itm_packet_(const uint8_t *data, size_t length)
{
    size_t size = length >= 4U ? 4U : length;
    size -= size == 3U;
    uint32_t value = 0U;
    for (size_t i = 0U; i < size; i++)
        value |= (uint32_t)data[i] << 8U * i;
    uint32_t state = ram_trace_mask_interrupts();
    if (!ram_trace_itm_enabled_() || !(RAM_TRACE_ITM_LOAD(RAM_TRACE_ITM_STIMULUS_) & 1U))
        size = 0U;
    else if (size == 4U)
        RAM_TRACE_ITM_STORE(uint32_t, RAM_TRACE_ITM_STIMULUS_, value);
    else if (size == 2U)
        RAM_TRACE_ITM_STORE(uint16_t, RAM_TRACE_ITM_STIMULUS_, value);
    else
        RAM_TRACE_ITM_STORE(uint8_t, RAM_TRACE_ITM_STIMULUS_, value);
    ram_trace_restore_interrupts(state);
    return size;
}

/* Returns the number of bytes that it sent before the port stalled or was disabled. */
RAM_TRACE_QUIET static inline size_t ram_trace_itm_send_(const uint8_t *data, size_t length)
{
    size_t sent = 0U;
    for (uint32_t polls = 0U; sent < length && polls < RAM_TRACE_ITM_POLLS;) {
        size_t size = ram_trace_itm_packet_(data + sent, length - sent);
        if (!size && !ram_trace_itm_enabled_())
            break;
        sent += size;
        polls = size ? 0U : polls + 1U;
    }
    return sent;
}

RAM_TRACE_QUIET static inline void ram_trace_itm_keep_(const uint8_t *data, size_t length)
{
    volatile uint8_t *to = ram_trace_itm_rest_.bytes; /* volatile, or the loop would need memmove */
    for (size_t i = 0U; i < length; i++)
        to[i] = data[i];
    ram_trace_itm_rest_.length = (uint8_t)length;
}

/* Sends the end of a block in which the port stalled, or returns RAM_TRACE_ERROR_BUSY. Each write
 * does this first, so only the last block of a stream or a dump needs the call. */
RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_itm_flush(void)
{
    size_t sent = ram_trace_itm_send_(ram_trace_itm_rest_.bytes, ram_trace_itm_rest_.length);
    ram_trace_itm_keep_(ram_trace_itm_rest_.bytes + sent, ram_trace_itm_rest_.length - sent);
    return ram_trace_itm_rest_.length ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_OK;
}

/* The output callback, for streams and dumps. It takes the whole block, or nothing and returns
 * RAM_TRACE_ERROR_BUSY. It waits for the pin with interrupts enabled, and never without limit. */
RAM_TRACE_QUIET static inline RamTraceResult_t
ram_trace_itm_write(void *context, const uint8_t *data, size_t length)
{
    (void)context;
    if (length > sizeof ram_trace_itm_rest_.bytes)
        return RAM_TRACE_ERROR_ARGUMENT;
    if (ram_trace_itm_flush() != RAM_TRACE_OK)
        return RAM_TRACE_ERROR_BUSY;
    size_t sent = ram_trace_itm_send_(data, length);
    if (length && !sent)
        return RAM_TRACE_ERROR_BUSY;
    ram_trace_itm_keep_(data + sent, length - sent);
    return RAM_TRACE_OK;
}

RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_itm_end_(void *context,
                                                                  RamTraceResult_t result)
{
    (void)context;
    return result == RAM_TRACE_OK ? ram_trace_itm_flush() : result;
}

/* The sink for `trace stream itm` and `trace save itm`. */
__attribute__((unused)) static const RamTraceSink_t ram_trace_itm_sink = {
    "itm", NULL, ram_trace_itm_write, ram_trace_itm_end_, NULL};

#endif
