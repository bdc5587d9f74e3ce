/* ram_trace.h: function tracing into a ring in RAM. SPDX-License-Identifier: MIT
 *
 *     ram_trace_service_init(&config);
 *     ram_trace_service_register_sink(&uart_sink);
 *     ram_trace_service_start(1U);
 *     ... code built with -finstrument-functions runs ...
 *     ram_trace_service_stop();
 *     ram_trace_service_save("uart");      then: mtrace export serial.log --elf fw.elf
 *
 * The manual is ram_trace(3), and the format is ram_trace(5). */
#ifndef RAM_TRACE_H
#define RAM_TRACE_H

#include <stddef.h>
#include <stdint.h>

/* 0 compiles every call away. Give all files the same value. The other build settings are at the
 * top of ram_trace.c. */
#ifndef RAM_TRACE_ENABLED
#define RAM_TRACE_ENABLED 1
#endif

/* Platform callbacks need this, or a file built without -finstrument-functions. */
#define RAM_TRACE_QUIET __attribute__((no_instrument_function))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    RAM_TRACE_OK = 0,
    RAM_TRACE_ERROR_ARGUMENT = -1,  /* null, misaligned or out of range */
    RAM_TRACE_ERROR_STATE = -2,     /* not initialised, not recording, or frozen */
    RAM_TRACE_ERROR_BUSY = -3,      /* recording or saving is under way */
    RAM_TRACE_ERROR_FULL = -4,      /* no room for another sink or name */
    RAM_TRACE_ERROR_NOT_FOUND = -5, /* no such sink, command or surviving ring */
    RAM_TRACE_ERROR_IO = -6         /* for sinks to return */
} RamTraceResult_t;

typedef enum {
    RAM_TRACE_MODE_WRAP = 0,          /* keeps the newest events */
    RAM_TRACE_MODE_STOP_WHEN_FULL = 1 /* keeps the oldest, and counts the rest */
} RamTraceMode_t;

typedef enum { RAM_TRACE_TEXT = 0, RAM_TRACE_BINARY = 1 } RamTraceEncoding_t;

/* One slot. Entering or leaving a function takes one; other events take one to three. */
typedef struct {
    uint32_t value;
    uint32_t word;
} RamTraceEvent_t;

/* A port header replaces timestamp, lock and unlock. */
typedef struct {
    uint32_t (*timestamp)(void); /* counts up, and wraps at 2^timestamp_bits */
    uint32_t (*context)(void);   /* optional: who is running, for an RTOS without a switch hook */
    uint32_t (*lock)(void);      /* optional: mask interrupts, return the old state */
    void (*unlock)(uint32_t);
} RamTracePlatform_t;

typedef struct {
    void *buffer;                 /* aligned to 4 bytes; the caller owns it */
    size_t buffer_size;           /* in bytes, 32 or more; rounded down to whole slots */
    uint32_t timestamp_frequency; /* in Hz */
    RamTraceMode_t mode;
    RamTracePlatform_t platform;
    uint32_t timestamp_bits; /* 8 to 32; 0 means 32 */
} RamTraceConfig_t;

/* A save calls it once for each line or binary block, with at most 127 bytes and no terminator.
 * Any result but RAM_TRACE_OK ends the save and is returned. */
typedef RamTraceResult_t (*RamTraceWrite_t)(void *context, const uint8_t *data, size_t length);

/* Must stay in place while it is registered. */
typedef struct {
    const char *name;
    RamTraceResult_t (*begin)(void *context, const char *target); /* optional; target may be NULL */
    RamTraceWrite_t write;
    RamTraceResult_t (*end)(void *context, RamTraceResult_t result); /* optional; after any begin
                                                                        that succeeded */
    void *context;
} RamTraceSink_t;

#if RAM_TRACE_ENABLED

/* Recording. A call that fails changes nothing. */
RamTraceResult_t ram_trace_init(const RamTraceConfig_t *config);
RamTraceResult_t ram_trace_start(uint32_t reset); /* 0 continues after the events so far */
RamTraceResult_t ram_trace_stop(void);
RamTraceResult_t ram_trace_reset(void); /* stops and empties */

/* Stops after `events` more, at most 65535. Later triggers are ignored. */
RamTraceResult_t ram_trace_trigger(uint32_t events);

/* For fault handlers: stops at once and takes no lock. Only a reset of the ring undoes it. */
void ram_trace_freeze(void);

/* Like ram_trace_init(), but keeps a ring that survived a reset; see RAM_TRACE_NOINIT. Call it
 * before anything else here. RAM_TRACE_ERROR_NOT_FOUND means initialised and empty. */
RamTraceResult_t ram_trace_recover(const RamTraceConfig_t *config);

/* Saving leaves the ring as it is, so it can be repeated. Stop first. */
RamTraceResult_t ram_trace_export(RamTraceWrite_t write, void *context);
RamTraceResult_t ram_trace_export_binary(RamTraceWrite_t write, void *context);

/* Times the hooks and writes an RTRACE:BENCH line. Stop first; it empties the ring. */
RamTraceResult_t ram_trace_bench(RamTraceWrite_t write, void *context);

/* Who runs. An id is any value, such as the address of a TCB. Names are copied. Interrupt numbers
 * run from -16 to 4077. These may be called at any time, even before ram_trace_init(). */
RamTraceResult_t ram_trace_task_name(uint32_t id, const char *name);
RamTraceResult_t ram_trace_isr_name(int32_t number, const char *name);
void ram_trace_task_switch(uint32_t id);
void ram_trace_isr_enter(int32_t number);
void ram_trace_isr_exit(void);

/* Names here are string literals: the ring holds their addresses, and mtrace reads the ELF. */
void ram_trace_mark(const char *name);
void ram_trace_counter(const char *name, int64_t value);
void ram_trace_span_begin(const char *name, const char *subname); /* subname may be NULL */
void ram_trace_span_end(const char *name, const char *subname);   /* in the same function */

/* Records only the time. Call it more often than the timestamp wraps if nothing else may happen. */
void ram_trace_tick(void);

/* After a longjmp, names the function in which it landed, so that the calls above it end now. */
void ram_trace_unwind(void (*function)(void));

/* The service: named sinks, and commands for a shell. */
RamTraceResult_t ram_trace_service_init(const RamTraceConfig_t *config); /* forgets the sinks */
RamTraceResult_t ram_trace_service_register_sink(const RamTraceSink_t *sink);
RamTraceResult_t ram_trace_service_start(uint32_t reset);
RamTraceResult_t ram_trace_service_stop(void);
RamTraceResult_t ram_trace_service_save(const char *sink);
RamTraceResult_t ram_trace_service_save_as(const char *sink, const char *target,
                                           RamTraceEncoding_t encoding);

/* [trace] status | start | stop | reset | sinks | bench | save SINK [TARGET] |
 * save-binary SINK [TARGET]. The reply goes to `write`, which may be NULL. */
RamTraceResult_t ram_trace_command_execute(int argc, const char *const *argv, RamTraceWrite_t write,
                                           void *context);
#ifndef __cplusplus
/* C does not convert a shell's char ** by itself. */
#define ram_trace_command_execute(argc, argv, write, context)                                      \
    ram_trace_command_execute(argc, (const char *const *)(argv), write, context)
#endif

/* A span from here to the end of the enclosing scope. */
#define RAM_TRACE_SPAN(name, subname) RAM_TRACE_SPAN_AT_(name, subname, __COUNTER__)
#define RAM_TRACE_SPAN_AT_(name, subname, n) RAM_TRACE_SPAN_AS_(name, subname, n)
#define RAM_TRACE_SPAN_AS_(name, subname, n)                                                       \
    const RamTraceScope_t ram_trace_scope_##n                                                      \
        __attribute__((cleanup(ram_trace_scope_end_), unused)) = {                                 \
            (ram_trace_span_begin(name, subname), name), subname}

typedef struct {
    const char *name;
    const char *subname;
} RamTraceScope_t;

void ram_trace_scope_end_(const RamTraceScope_t *scope);

#else /* Arguments count as used, but are not evaluated. */

RAM_TRACE_QUIET static inline __attribute__((always_inline)) RamTraceResult_t
ram_trace_result_(RamTraceResult_t result)
{
    return result;
}

#define RAM_TRACE_VOID_(a, b) (0 ? ((void)(a), (void)(b)) : (void)0)
#define RAM_TRACE_RESULT_(a, b, result)                                                            \
    ram_trace_result_(0 ? ((void)(a), (void)(b), result) : result)
#define RAM_TRACE_OK_(a, b) RAM_TRACE_RESULT_(a, b, RAM_TRACE_OK)

#define ram_trace_init(config) RAM_TRACE_OK_(config, 0)
#define ram_trace_start(reset) RAM_TRACE_OK_(reset, 0)
#define ram_trace_stop() RAM_TRACE_OK_(0, 0)
#define ram_trace_reset() RAM_TRACE_OK_(0, 0)
#define ram_trace_trigger(events) RAM_TRACE_OK_(events, 0)
#define ram_trace_freeze() RAM_TRACE_VOID_(0, 0)
#define ram_trace_recover(config) RAM_TRACE_RESULT_(config, 0, RAM_TRACE_ERROR_NOT_FOUND)
#define ram_trace_export(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_export_binary(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_bench(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_task_name(id, name) RAM_TRACE_OK_(id, name)
#define ram_trace_isr_name(number, name) RAM_TRACE_OK_(number, name)
#define ram_trace_task_switch(id) RAM_TRACE_VOID_(id, 0)
#define ram_trace_isr_enter(number) RAM_TRACE_VOID_(number, 0)
#define ram_trace_isr_exit() RAM_TRACE_VOID_(0, 0)
#define ram_trace_mark(name) RAM_TRACE_VOID_(name, 0)
#define ram_trace_counter(name, value) RAM_TRACE_VOID_(name, value)
#define ram_trace_span_begin(name, subname) RAM_TRACE_VOID_(name, subname)
#define ram_trace_span_end(name, subname) RAM_TRACE_VOID_(name, subname)
#define ram_trace_tick() RAM_TRACE_VOID_(0, 0)
#define ram_trace_unwind(function) RAM_TRACE_VOID_(function, 0)
#define ram_trace_service_init(config) RAM_TRACE_OK_(config, 0)
#define ram_trace_service_register_sink(sink) RAM_TRACE_OK_(sink, 0)
#define ram_trace_service_start(reset) RAM_TRACE_OK_(reset, 0)
#define ram_trace_service_stop() RAM_TRACE_OK_(0, 0)
#define ram_trace_service_save(sink) RAM_TRACE_OK_(sink, 0)
#define ram_trace_service_save_as(sink, target, encoding)                                          \
    RAM_TRACE_OK_(sink, RAM_TRACE_VOID_(target, encoding))
#define ram_trace_command_execute(argc, argv, write, context)                                      \
    RAM_TRACE_OK_(RAM_TRACE_VOID_(argc, argv), RAM_TRACE_VOID_(write, context))
#define RAM_TRACE_SPAN(name, subname) RAM_TRACE_VOID_(name, subname)

#endif

#ifdef __cplusplus
}
#endif

#endif
