/* ram_trace.h: records function calls and other events into a ring buffer in RAM.
 * SPDX-License-Identifier: MIT
 *
 * Add ram_trace.c to the firmware, and build the code to be traced with -finstrument-functions.
 * Configure a buffer, a timestamp source and an output callback (a sink), and then:
 *
 *     ram_trace_service_init(&config);
 *     ram_trace_service_register_sink(&uart_sink);
 *     ram_trace_service_start(1U);
 *     ... the instrumented code runs ...
 *     ram_trace_service_stop();
 *     ram_trace_service_save("uart");
 *
 * The last call writes a dump of the ring to the sink. To analyze it on the host, run `mtrace
 * export serial.log --elf fw.elf`. The manual is ram_trace(3), and ram_trace(5) specifies the dump
 * format. */
#ifndef RAM_TRACE_H
#define RAM_TRACE_H

#include <stddef.h>
#include <stdint.h>

/* Define this as 0 to compile every call away. All files must see the same value. The other build
 * settings are at the top of ram_trace.c. */
#ifndef RAM_TRACE_ENABLED
#define RAM_TRACE_ENABLED 1
#endif

/* Excludes a function from tracing. Platform callbacks must either have this attribute or be in a
 * file that is built without -finstrument-functions. */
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
    RAM_TRACE_MODE_WRAP = 0,           /* when full, overwrites the oldest events */
    RAM_TRACE_MODE_STOP_WHEN_FULL = 1, /* when full, drops new events and counts them */
    RAM_TRACE_MODE_STREAM = 2          /* likewise, until ram_trace_stream() has made room */
} RamTraceMode_t;

typedef enum { RAM_TRACE_TEXT = 0, RAM_TRACE_BINARY = 1 } RamTraceEncoding_t;

typedef enum {
    RAM_TRACE_SAME_KIND = 0, /* keeps the kind that the object has, if any */
    RAM_TRACE_MUTEX = 1,
    RAM_TRACE_SEMAPHORE = 2,
    RAM_TRACE_QUEUE = 3,
    RAM_TRACE_EVENT = 4
} RamTraceObjectKind_t;

typedef enum {
    RAM_TRACE_IDLE_TASK = 1,   /* runs when no other task can, so it cannot starve */
    RAM_TRACE_STANDBY_TASK = 2 /* waits for something rare, so a long wait is no fault */
} RamTraceRole_t;

/* One slot of the ring. A function entry or exit takes one slot, and other events take one to
 * three. */
typedef struct {
    uint32_t value;
    uint32_t word;
} RamTraceEvent_t;

/* Callbacks into the platform. If RAM_TRACE_PORT names a port header, that header provides the
 * timestamp and the lock, and `timestamp`, `lock` and `unlock` are not used. */
typedef struct {
    uint32_t (*timestamp)(void); /* counts up, and wraps at 2^timestamp_bits */
    /* Optional: returns the running task's id, for an RTOS that has no task switch hook. */
    uint32_t (*context)(void);
    uint32_t (*lock)(void); /* optional: masks interrupts and returns the old state */
    void (*unlock)(uint32_t);
} RamTracePlatform_t;

typedef struct {
    void *buffer;                 /* aligned to 4 bytes; the caller owns it */
    size_t buffer_size;           /* in bytes, 32 or more a core; rounded down to slots */
    uint32_t timestamp_frequency; /* in Hz */
    RamTraceMode_t mode;
    RamTracePlatform_t platform;
    uint32_t timestamp_bits; /* 8 to 32; 0 means 32 */
} RamTraceConfig_t;

/* The output callback. It is called once for each line or binary block of a dump, with at most 127
 * bytes and no terminating NUL. Any result other than RAM_TRACE_OK ends the dump and is returned to
 * the caller. */
typedef RamTraceResult_t (*RamTraceWrite_t)(void *context, const uint8_t *data, size_t length);

/* A named destination for dumps. The tracer keeps a pointer to this struct, so it must remain valid
 * while it is registered. `begin` and `end` are optional, and run before and after a dump. `end` is
 * not called if `begin` failed. */
typedef struct {
    const char *name;
    RamTraceResult_t (*begin)(void *context, const char *target); /* target may be NULL */
    RamTraceWrite_t write;
    RamTraceResult_t (*end)(void *context, RamTraceResult_t result);
    void *context;
} RamTraceSink_t;

#ifdef __cplusplus
#define RAM_TRACE_C_ extern "C"
#else
#define RAM_TRACE_C_
#endif

#if RAM_TRACE_ENABLED

/* These control recording. A call that fails changes nothing. ram_trace_start() first empties the
 * ring, unless `reset` is 0: then it continues after the events recorded so far. */
RamTraceResult_t ram_trace_init(const RamTraceConfig_t *config);
RamTraceResult_t ram_trace_start(uint32_t reset);
RamTraceResult_t ram_trace_stop(void);
RamTraceResult_t ram_trace_reset(void); /* stops recording and empties the ring */

/* Marks this moment, and stops recording after `events` more events, at most 65535. Further
 * triggers are ignored meanwhile. */
RamTraceResult_t ram_trace_trigger(uint32_t events);

/* Stops recording at once without taking the lock, so it is safe in a fault handler. The ring stays
 * frozen until it is emptied. */
void ram_trace_freeze(void);

/* Works like ram_trace_init(), but keeps a ring that survived a processor reset, frozen and ready
 * to dump. This needs RAM_TRACE_NOINIT; see ram_trace.c. Call it before any other function of the
 * tracer. If neither a ring nor a crash record survived, it initialises an empty ring and returns
 * RAM_TRACE_ERROR_NOT_FOUND. */
RamTraceResult_t ram_trace_recover(const RamTraceConfig_t *config);

/* The crash record, for Cortex-M and RV32. It exists only if ram_trace.c is compiled with
 * RAM_TRACE_RAM. Taking it freezes the ring, and keeps the registers, the fault status and some
 * memory. Every dump includes it, after a reset too, until the ring is emptied.
 *
 * This defines the fault handler `name`, which takes the record without using the stack, and then
 * calls `void then(void)`, such as a function that resets the device:
 *
 *     RAM_TRACE_FAULT_HANDLER(HardFault_Handler, NVIC_SystemReset); */
#define RAM_TRACE_FAULT_HANDLER(name, then)                                                        \
    RAM_TRACE_C_ RAM_TRACE_NAKED_ __attribute__((used, aligned(4))) void name(void);               \
    void name(void)                                                                                \
    {                                                                                              \
        RAM_TRACE_HANDLER_CODE_(then);                                                             \
    }                                                                                              \
    struct ram_trace_semicolon_

/* These take the record and return. Call the first in a fault handler of your own or in a kernel's
 * hook for faults, and the second anywhere else, such as in a failed assertion. */
void ram_trace_fault(void);
void ram_trace_crash(void);

/* Makes the record keep this memory right after the stacks. There is room for 8 ranges. */
RamTraceResult_t ram_trace_crash_keep(const volatile void *address, size_t size);

/* These write a dump of the ring, as text or in binary. Stop recording first. They do not change
 * the ring, so a dump can be repeated. */
RamTraceResult_t ram_trace_export(RamTraceWrite_t write, void *context);
RamTraceResult_t ram_trace_export_binary(RamTraceWrite_t write, void *context);

/* In RAM_TRACE_MODE_STREAM, sends the events that are new while recording goes on. Call it often,
 * from an idle hook or a task of low priority. After ram_trace_stop(), it sends the rest and the
 * end. If `write` refuses a block, the call returns that result, and the block's events stay for
 * the next call. */
RamTraceResult_t ram_trace_stream(RamTraceWrite_t write, void *context,
                                  RamTraceEncoding_t encoding);

/* Measures the cost of the hooks and writes it as an RTRACE:BENCH line. Stop recording first. The
 * measurement empties the ring. */
RamTraceResult_t ram_trace_bench(RamTraceWrite_t write, void *context);

/* These tell the tracer which task or interrupt is running. A task id is any value, such as the
 * address of its control block. Names are copied. Interrupt numbers range from -16 to 4077. All
 * five may be called at any time, even before ram_trace_init(). */
RamTraceResult_t ram_trace_task_name(uint32_t id, const char *name);
RamTraceResult_t ram_trace_isr_name(int32_t number, const char *name);
void ram_trace_task_switch(uint32_t id);
void ram_trace_isr_enter(int32_t number);
void ram_trace_isr_exit(void);

/* Says which task runs on a core, for a kernel that starts its cores without a task switch. Call it
 * before that core makes its first event. */
void ram_trace_core_task(uint32_t core, uint32_t id);

/* Returns the number of interrupts that have been entered and not yet left. */
uint32_t ram_trace_isr_depth(void);

/* These tell the tracer why a task does not run. They too may be called at any time. Once the
 * firmware uses them, a task that is switched out without ram_trace_task_wait() is ready. A greater
 * priority is more urgent. */
void ram_trace_task_priority(uint32_t id, int32_t priority);
void ram_trace_task_inherit(uint32_t id, int32_t priority); /* lent by a waiter, or taken back */
void ram_trace_task_ready(uint32_t id);    /* the running task or interrupt woke it */
void ram_trace_task_wait(uint32_t object); /* the running task is about to block; 0 is a delay */
void ram_trace_task_suspend(uint32_t id);  /* any task stops being ready, and waits for no object */
void ram_trace_task_end(uint32_t id);      /* the id may then be another task's */
void ram_trace_task_role(uint32_t id, RamTraceRole_t role);

/* Gives the place of a stack that grows down, and that was filled with the byte `fill`. A dump then
 * says how much of it has been used. */
void ram_trace_task_stack(uint32_t id, const void *lowest, uint32_t size, uint8_t fill);

/* An object is anything that a task can wait for. Its id is any value but 0, such as its address.
 * The id of a task stands for that task's own notification, and needs no name. The name is copied,
 * and may be NULL. `level` is the count afterwards, such as the number of items in a queue. Of a
 * recursive mutex, report only the outermost take and give. */
RamTraceResult_t ram_trace_object_name(uint32_t object, RamTraceObjectKind_t kind,
                                       const char *name);
void ram_trace_object_capacity(uint32_t object, uint32_t capacity);
void ram_trace_object_take(uint32_t object, uint32_t level);
void ram_trace_object_give(uint32_t object, uint32_t level);
void ram_trace_object_full(uint32_t object); /* an item was not sent, for lack of room */
void ram_trace_object_end(uint32_t object);  /* the id may then be another object's */

/* These record the heap. An address of 0 is an allocation that failed. ram_trace_alloc() also
 * records where it was called and where that function returns to, so that mtrace can name the
 * function that asked for the block. If you know a better return address, pass it as `caller`. */
void ram_trace_alloc_from(uint32_t address, uint32_t size, const void *caller);
void ram_trace_free(uint32_t address);
/* The empty statement prevents a tail call, which would hide the calling function. */
#define ram_trace_alloc(address, size)                                                             \
    __extension__({                                                                                \
        ram_trace_alloc_from(address, size, __builtin_return_address(0));                          \
        __asm__ volatile("");                                                                      \
    })

/* Records the count of a second clock that runs on while the processor sleeps, such as the kernel's
 * tick. The count wraps at 2^32. From these readings, mtrace restores the time during which the
 * timestamp stood still. */
void ram_trace_clock(uint32_t count, uint32_t frequency);

/* These record marks, counter values and spans of your own. The names must be string literals,
 * because the ring stores only their addresses and mtrace reads the text from the ELF file. A span
 * must begin and end in the same function. */
void ram_trace_mark(const char *name);
void ram_trace_counter(const char *name, int64_t value);
void ram_trace_span_begin(const char *name, const char *subname); /* subname may be NULL */
void ram_trace_span_end(const char *name, const char *subname);

/* Records an event that carries only a timestamp. If the firmware can go without events for long,
 * call this at least once per wrap of the timestamp, so that no wrap is missed. */
void ram_trace_tick(void);

/* Call this after a longjmp(), with the function in which the jump landed. It ends the calls that
 * the jump abandoned. */
void ram_trace_unwind(void (*function)(void));

/* The service layer adds named sinks and shell commands. ram_trace_service_init() also unregisters
 * all sinks. */
RamTraceResult_t ram_trace_service_init(const RamTraceConfig_t *config);
RamTraceResult_t ram_trace_service_register_sink(const RamTraceSink_t *sink);
RamTraceResult_t ram_trace_service_start(uint32_t reset);
RamTraceResult_t ram_trace_service_stop(void);
RamTraceResult_t ram_trace_service_save(const char *sink);
RamTraceResult_t ram_trace_service_save_as(const char *sink, const char *target,
                                           RamTraceEncoding_t encoding);

/* Sends the stream that the command `trace stream` has started, if any. Call it often, as you would
 * ram_trace_stream(). */
RamTraceResult_t ram_trace_service_stream(void);

/* Runs one shell command, and sends the reply to `write`, which may be NULL. The commands are:
 *
 *     [trace] status | start | stop | reset | sinks | bench
 *     [trace] save SINK [TARGET]
 *     [trace] save-binary SINK [TARGET]
 *     [trace] stream | stream-binary [SINK] */
RamTraceResult_t ram_trace_command_execute(int argc, const char *const *argv, RamTraceWrite_t write,
                                           void *context);
#ifndef __cplusplus
/* C does not implicitly convert a shell's char ** to const char *const *. */
#define ram_trace_command_execute(argc, argv, write, context)                                      \
    ram_trace_command_execute(argc, (const char *const *)(argv), write, context)
#endif

/* Records a span from here to the end of the enclosing scope. */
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

/* The rest serves RAM_TRACE_FAULT_HANDLER. If the linker misses this function, ram_trace.c was
 * compiled without RAM_TRACE_RAM. */
void ram_trace_take_crash_(void);

#if defined(__clang__) ? __clang_major__ >= 7 : __GNUC__ >= 11
#define RAM_TRACE_NAKED_ RAM_TRACE_QUIET __attribute__((naked, no_stack_protector))
#else
#define RAM_TRACE_NAKED_ RAM_TRACE_QUIET __attribute__((naked))
#endif

/* clang-format off */
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define RAM_TRACE_ENTER_CODE_                                                                      \
    ".syntax unified\n"                                                                            \
    "mov r0, pc\n"                                                                                 \
    "subs r0, #4\n"                                                                                \
    "ldr r1, 1f\n"                                                                                 \
    "ldr r2, 2f\n"                                                                                 \
    "bx r2\n"                                                                                      \
    ".balign 4\n"                                                                                  \
    "1: .word %c0\n"                                                                               \
    "2: .word %c1\n"
#define RAM_TRACE_HANDLER_CODE_(then)                                                              \
    __asm__ volatile(RAM_TRACE_ENTER_CODE_ :: "i"(then), "i"(ram_trace_take_crash_))
#elif defined(__riscv) && __riscv_xlen == 32
extern volatile uint32_t ram_trace_crash_spill_[3];
#define RAM_TRACE_HANDLER_CODE_(then)                                                              \
    __asm__ volatile(                                                                              \
        ".insn i 0x73, 1, x0, t0, 0x340\n" /* csrw mscratch */                                     \
        "lui t0, %%hi(%2)\n"                                                                       \
        "addi t0, t0, %%lo(%2)\n"                                                                  \
        "sw t1, 0(t0)\n"                                                                           \
        "lui t1, %%hi(%0)\n"                                                                       \
        "addi t1, t1, %%lo(%0)\n"                                                                  \
        "sw t1, 4(t0)\n"                                                                           \
        "tail %1\n"                                                                                \
        :: "i"(then), "i"(ram_trace_take_crash_), "i"(ram_trace_crash_spill_))
#endif
/* clang-format on */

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
#define RAM_TRACE_FAULT_HANDLER(name, then)                                                        \
    RAM_TRACE_C_ RAM_TRACE_QUIET __attribute__((used, aligned(4))) void name(void);                \
    void name(void)                                                                                \
    {                                                                                              \
        (then)();                                                                                  \
        for (;;)                                                                                   \
            __asm__ volatile("");                                                                  \
    }                                                                                              \
    struct ram_trace_semicolon_
#define ram_trace_fault() RAM_TRACE_VOID_(0, 0)
#define ram_trace_crash() RAM_TRACE_VOID_(0, 0)
#define ram_trace_crash_keep(address, size) RAM_TRACE_OK_(address, size)
#define ram_trace_export(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_export_binary(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_stream(write, context, encoding)                                                 \
    RAM_TRACE_OK_(write, RAM_TRACE_VOID_(context, encoding))
#define ram_trace_bench(write, context) RAM_TRACE_OK_(write, context)
#define ram_trace_task_name(id, name) RAM_TRACE_OK_(id, name)
#define ram_trace_isr_name(number, name) RAM_TRACE_OK_(number, name)
#define ram_trace_task_switch(id) RAM_TRACE_VOID_(id, 0)
#define ram_trace_core_task(core, id) RAM_TRACE_VOID_(core, id)
#define ram_trace_isr_enter(number) RAM_TRACE_VOID_(number, 0)
#define ram_trace_isr_exit() RAM_TRACE_VOID_(0, 0)
#define ram_trace_isr_depth() 0U
#define ram_trace_task_priority(id, priority) RAM_TRACE_VOID_(id, priority)
#define ram_trace_task_inherit(id, priority) RAM_TRACE_VOID_(id, priority)
#define ram_trace_task_ready(id) RAM_TRACE_VOID_(id, 0)
#define ram_trace_task_wait(object) RAM_TRACE_VOID_(object, 0)
#define ram_trace_task_suspend(id) RAM_TRACE_VOID_(id, 0)
#define ram_trace_task_end(id) RAM_TRACE_VOID_(id, 0)
#define ram_trace_task_role(id, role) RAM_TRACE_VOID_(id, role)
#define ram_trace_task_stack(id, lowest, size, fill)                                               \
    RAM_TRACE_VOID_(((void)(id), lowest), ((void)(size), fill))
#define ram_trace_object_name(object, kind, name) RAM_TRACE_OK_(object, ((void)(kind), name))
#define ram_trace_object_capacity(object, capacity) RAM_TRACE_VOID_(object, capacity)
#define ram_trace_object_take(object, level) RAM_TRACE_VOID_(object, level)
#define ram_trace_object_give(object, level) RAM_TRACE_VOID_(object, level)
#define ram_trace_object_full(object) RAM_TRACE_VOID_(object, 0)
#define ram_trace_object_end(object) RAM_TRACE_VOID_(object, 0)
#define ram_trace_alloc_from(address, size, caller) RAM_TRACE_VOID_(address, ((void)(size), caller))
#define ram_trace_alloc(address, size) RAM_TRACE_VOID_(address, size)
#define ram_trace_free(address) RAM_TRACE_VOID_(address, 0)
#define ram_trace_clock(count, frequency) RAM_TRACE_VOID_(count, frequency)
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
#define ram_trace_service_stream() RAM_TRACE_OK_(0, 0)
#define ram_trace_service_save(sink) RAM_TRACE_OK_(sink, 0)
#define ram_trace_service_save_as(sink, target, encoding)                                          \
    RAM_TRACE_OK_(sink, ((void)(target), encoding))
#define ram_trace_command_execute(argc, argv, write, context)                                      \
    RAM_TRACE_OK_(((void)(argc), argv), ((void)(write), context))
#define RAM_TRACE_SPAN(name, subname) RAM_TRACE_VOID_(name, subname)

#endif

#ifdef __cplusplus
}
#endif

#endif
