/* A sink for Real-Time Transfer (RTT): a buffer in RAM that a debug probe empties while the
 * processor runs. OpenOCD, J-Link and probe-rs can read it. Include this header in one file:
 *
 *     static uint8_t rtt_buffer[4096];
 *     ram_trace_rtt_init(rtt_buffer, sizeof rtt_buffer);
 *     ram_trace_stream(ram_trace_rtt_write, NULL, RAM_TRACE_BINARY);
 *
 * It defines the control block `_SEGGER_RTT`, with the trace on channel 0. If the firmware has
 * SEGGER's RTT library already, define RAM_TRACE_RTT_CHANNEL as a free up channel of that instead.
 *
 * A probe does not see the data cache. On a processor that has one, put the buffer in uncached
 * memory, and define RAM_TRACE_RTT_SECTION as the name of a section there for the control block. */
#ifndef RAM_TRACE_PORT_RTT_H
#define RAM_TRACE_PORT_RTT_H

#include "../ram_trace.h"

/* How often a dump looks for room for one block before it gives up: some seconds at 100 MHz. */
#ifndef RAM_TRACE_RTT_POLLS
#define RAM_TRACE_RTT_POLLS 20000000U
#endif

/* The longest block, and the byte that tells a full buffer from an empty one. */
#define RAM_TRACE_RTT_MIN_SIZE 128U

#ifdef RAM_TRACE_RTT_CHANNEL

#include "SEGGER_RTT.h"

RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_rtt_attach_(uint8_t *buffer, uint32_t size)
{
    return SEGGER_RTT_ConfigUpBuffer(RAM_TRACE_RTT_CHANNEL, "mtrace", buffer, size,
                                     SEGGER_RTT_MODE_NO_BLOCK_SKIP) < 0
               ? RAM_TRACE_ERROR_ARGUMENT
               : RAM_TRACE_OK;
}

/* It asks for the room first, because a host can switch the channel to a mode that waits. */
RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_rtt_put_(const uint8_t *data,
                                                                  uint32_t length)
{
    if (SEGGER_RTT_GetAvailWriteSpace(RAM_TRACE_RTT_CHANNEL) < length)
        return RAM_TRACE_ERROR_BUSY;
    return SEGGER_RTT_WriteNoLock(RAM_TRACE_RTT_CHANNEL, data, length) == length
               ? RAM_TRACE_OK
               : RAM_TRACE_ERROR_STATE;
}

#else

/* What a host expects to find, for one channel to the host and none from it. */
typedef struct {
    char id[16];
    uint32_t up_channels;
    uint32_t down_channels;
    const char *name;
    uint8_t *buffer;
    uint32_t size;
    uint32_t write_offset;
    uint32_t read_offset; /* the host advances it */
    uint32_t flags;       /* a host may ask here for writes that wait, which is ignored */
} RamTraceRtt_t;

#ifdef RAM_TRACE_RTT_SECTION
__attribute__((section(RAM_TRACE_RTT_SECTION)))
#endif
/* The initializer makes a second definition a link error even with -fcommon. */
__attribute__((used)) volatile RamTraceRtt_t _SEGGER_RTT = {{0}, 0U, 0U, NULL, NULL,
                                                            0U,  0U, 0U, 0U};

#define RAM_TRACE_RTT_BARRIER_() __atomic_thread_fence(__ATOMIC_SEQ_CST)

/* A host searches memory for the ID. It is therefore stored backwards, where the compiler cannot
 * turn it around, and its first letter appears only when the rest of the block is ready. */
RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_rtt_attach_(uint8_t *buffer, uint32_t size)
{
    const volatile char *backwards = "TTR REGGES";
    const uint32_t last = 9U;
    for (uint32_t i = 0U; i < sizeof _SEGGER_RTT.id; i++)
        _SEGGER_RTT.id[i] = (char)(i && i <= last ? backwards[last - i] : 0);
    RAM_TRACE_RTT_BARRIER_();
    _SEGGER_RTT.up_channels = 1U;
    _SEGGER_RTT.down_channels = 0U;
    _SEGGER_RTT.name = "mtrace";
    _SEGGER_RTT.buffer = buffer;
    _SEGGER_RTT.write_offset = 0U;
    _SEGGER_RTT.read_offset = 0U;
    _SEGGER_RTT.flags = 0U;
    _SEGGER_RTT.size = size;
    RAM_TRACE_RTT_BARRIER_();
    _SEGGER_RTT.id[0] = backwards[last];
    return RAM_TRACE_OK;
}

RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_rtt_put_(const uint8_t *data,
                                                                  uint32_t length)
{
    volatile uint8_t *buffer = _SEGGER_RTT.buffer; /* volatile, or the loop would need memcpy */
    uint32_t size = _SEGGER_RTT.size;
    uint32_t at = _SEGGER_RTT.write_offset;
    uint32_t read = _SEGGER_RTT.read_offset;
    if (!size)
        return RAM_TRACE_ERROR_STATE;
    /* A host that was attached across a reset can store an offset from the earlier firmware. */
    if (read >= size)
        _SEGGER_RTT.read_offset = read = at;
    if (length >= (read > at ? read - at : size - at + read))
        return RAM_TRACE_ERROR_BUSY;
    RAM_TRACE_RTT_BARRIER_(); /* the host has read these bytes before they change */
    while (length) {
        uint32_t part = length < size - at ? length : size - at;
        volatile uint8_t *to = buffer + at;
        for (const uint8_t *end = data + part; data != end;)
            *to++ = *data++;
        at = part == size - at ? 0U : at + part;
        length -= part;
    }
    RAM_TRACE_RTT_BARRIER_(); /* the bytes are in memory before the host learns of them */
    _SEGGER_RTT.write_offset = at;
    return RAM_TRACE_OK;
}

#endif

/* Makes the channel visible to a host. The caller owns the buffer, which has at least
 * RAM_TRACE_RTT_MIN_SIZE bytes. */
RAM_TRACE_QUIET static inline RamTraceResult_t ram_trace_rtt_init(void *buffer, size_t size)
{
    if (!buffer || size < RAM_TRACE_RTT_MIN_SIZE)
        return RAM_TRACE_ERROR_ARGUMENT;
    return ram_trace_rtt_attach_((uint8_t *)buffer, (uint32_t)size);
}

/* The output callback for a stream. It writes the whole block, or nothing and returns
 * RAM_TRACE_ERROR_BUSY. It never waits and takes no lock, so only one task may use it at a time. */
RAM_TRACE_QUIET static inline RamTraceResult_t
ram_trace_rtt_write(void *context, const uint8_t *data, size_t length)
{
    (void)context;
    return ram_trace_rtt_put_(data, (uint32_t)length);
}

/* The output callback for a dump, which would end at the first refused block. It waits for the
 * host to make room, and returns RAM_TRACE_ERROR_BUSY only if no host does. */
RAM_TRACE_QUIET static inline RamTraceResult_t
ram_trace_rtt_write_waiting(void *context, const uint8_t *data, size_t length)
{
    RamTraceResult_t result = RAM_TRACE_ERROR_BUSY;
    for (uint32_t i = 0U; i < RAM_TRACE_RTT_POLLS && result == RAM_TRACE_ERROR_BUSY; i++)
        result = ram_trace_rtt_write(context, data, length);
    return result;
}

/* The sinks for `trace stream rtt` and for `trace save rtt-wait`. */
__attribute__((unused)) static const RamTraceSink_t ram_trace_rtt_sink = {
    "rtt", NULL, ram_trace_rtt_write, NULL, NULL};
__attribute__((unused)) static const RamTraceSink_t ram_trace_rtt_waiting_sink = {
    "rtt-wait", NULL, ram_trace_rtt_write_waiting, NULL, NULL};

#endif
