/* ram_trace.c: records function calls and other events into a ring buffer in RAM.
 * SPDX-License-Identifier: MIT
 *
 * The tracer is a single C file so that it is easy to copy into a project. Its sections are
 * settings, state, recording, control, the kernel, saving, the benchmark, and the service with its
 * commands. It needs neither libc nor the compiler's runtime library, so it avoids division, 64-bit
 * multiplication and struct assignment. */
#if defined(RAM_TRACE_PORT) && defined(__linux__) && defined(__STRICT_ANSI__) &&                   \
    !defined(_POSIX_C_SOURCE)
#define _POSIX_C_SOURCE                                                                            \
    200809L /* for ports/posix.h under -std=c99; it must precede all headers                       \
             */
#endif
#include "ram_trace.h"

#ifdef __cplusplus
extern "C" {
#endif
/* `used` keeps the hooks through link-time optimisation, which would discard them before the
 * compiler has inserted the calls. */
#define HOOK RAM_TRACE_QUIET __attribute__((used, noinline))
HOOK void __cyg_profile_func_enter(void *function, void *call_site);
HOOK void __cyg_profile_func_exit(void *function, void *call_site);
#ifdef __cplusplus
}
#endif

#if !RAM_TRACE_ENABLED

/* Empty hooks let a build link even if it still passes -finstrument-functions. */
void __cyg_profile_func_enter(void *function, void *call_site)
{
    RAM_TRACE_VOID_(function, call_site);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    RAM_TRACE_VOID_(function, call_site);
}

#else

/* ---- Settings ---- */

/* RAM_TRACE_PORT names a header, such as "ports/cortex_m.h", that defines RAM_TRACE_TIMESTAMP(),
 * RAM_TRACE_LOCK() and RAM_TRACE_UNLOCK(state). These run inline and replace the callbacks. */
#ifdef RAM_TRACE_PORT
#include RAM_TRACE_PORT
#endif

/* Define as 1 to put the ring's state in the section .noinit, which ram_trace_recover() needs. */
#ifndef RAM_TRACE_NOINIT
#define RAM_TRACE_NOINIT 0
#endif

/* The number of task and interrupt names that are stored, 1 to 255, and the bytes kept of each, 3
 * to 47. */
#ifndef RAM_TRACE_MAX_NAMES
#define RAM_TRACE_MAX_NAMES 16
#endif
#ifndef RAM_TRACE_NAME_LENGTH
#define RAM_TRACE_NAME_LENGTH 19
#endif

/* The number of mutexes, semaphores, queues and events whose names and states are kept, 1 to 255.
 * The states of RAM_TRACE_MAX_NAMES tasks are kept. */
#ifndef RAM_TRACE_MAX_OBJECTS
#define RAM_TRACE_MAX_OBJECTS 16
#endif

#ifndef RAM_TRACE_MAX_SINKS
#define RAM_TRACE_MAX_SINKS 6
#endif

/* The number of the core that this copy of the tracer records. */
#ifndef RAM_TRACE_CORE
#define RAM_TRACE_CORE 0
#endif

/* Define as 1 to store addresses as offsets from the entry hook. That is needed if addresses have
 * 64 bits, if a function can start at an odd address, or if code lies at 0xF0000000 or above. */
#ifndef RAM_TRACE_RELATIVE
#if (defined(__arm__) || defined(__riscv) || defined(__XTENSA__)) && UINTPTR_MAX == 0xFFFFFFFFU
#define RAM_TRACE_RELATIVE 0
#else
#define RAM_TRACE_RELATIVE 1
#endif
#endif

#if RAM_TRACE_MAX_NAMES < 1 || RAM_TRACE_MAX_NAMES > 255 || RAM_TRACE_NAME_LENGTH < 3 ||           \
    RAM_TRACE_NAME_LENGTH > 47 || RAM_TRACE_CORE > 63
#error "RAM_TRACE_MAX_NAMES, RAM_TRACE_NAME_LENGTH or RAM_TRACE_CORE is out of range"
#endif
#if RAM_TRACE_MAX_OBJECTS < 1 || RAM_TRACE_MAX_OBJECTS > 255
#error "RAM_TRACE_MAX_OBJECTS is out of range"
#endif

/* The address of the GNU build ID note, if there is one. Either a port finds it, or the linker
 * script defines a symbol for it. */
#ifndef RAM_TRACE_BUILD_ID_NOTE
#ifndef RAM_TRACE_BUILD_ID
#define RAM_TRACE_BUILD_ID __ram_trace_build_id
#endif
extern const uint8_t RAM_TRACE_BUILD_ID[] __attribute__((weak));
#define RAM_TRACE_BUILD_ID_NOTE() RAM_TRACE_BUILD_ID
#endif

#define LOCAL RAM_TRACE_QUIET static
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE RAM_TRACE_QUIET static inline __attribute__((always_inline))

/* ---- State. ram_trace(5) specifies these numbers and the layout of struct ring. ---- */

#define FORMAT_VERSION 1U
#define RING_MAGIC (0xB7525400U | (sizeof(uintptr_t) == 4U ? 0U : 0x80U) | FORMAT_VERSION)
#define NAMES_MAGIC 0x9E4D414EU
#define SLOT_BYTES 8U
#define SPECIAL 0xF0000000U /* words from here up are not functions */
#define MORE 0x100U         /* in a continuation: another one follows */
#define RELATIVE_BIAS 0x38000000U
#define UNKNOWN_ISR 0xFFFU

#define KIND_CONTINUATION 0U
#define KIND_SWITCH 1U
#define KIND_ISR_ENTER 2U
#define KIND_ISR_EXIT 3U
#define KIND_RESUME 4U
#define KIND_MARK 5U
#define KIND_COUNTER 6U
#define KIND_SPAN_BEGIN 7U
#define KIND_SPAN_END 8U
#define KIND_TICK 9U
#define KIND_UNWIND 10U
#define KIND_TRIGGER 11U
#define KIND_KERNEL 12U
#define KIND_ALLOC 14U

/* The first continuation of a kernel event says which one it is. */
#define KERNEL_READY 0x010000U
#define KERNEL_WAIT 0x020000U
#define KERNEL_SUSPEND 0x030000U
#define KERNEL_PRIORITY (0x040000U | MORE)
#define KERNEL_INHERIT (0x050000U | MORE)
#define KERNEL_TASK_END 0x060000U
#define KERNEL_TAKE 0x070000U
#define KERNEL_GIVE 0x080000U
#define KERNEL_FULL 0x090000U
#define KERNEL_OBJECT_END 0x0A0000U
#define KERNEL_FREE 0x0B0000U
#define KERNEL_CLOCK 0x0C0000U
#define KERNEL_DETAIL (0x0D0000U | MORE)
#define KERNEL_STOP 0x0E0000U

#define FLAG_RELATIVE 0x01U
#define FLAG_SCHEDULED 0x02U /* the firmware calls the task or interrupt hooks */
#define FLAG_POLLED 0x04U    /* switches come from the context callback, so are seen late */
#define FLAG_RUNNING 0x08U   /* not stopped cleanly: the slot at the head may be half written */
#define FLAG_FROZEN 0x10U
#define FLAG_STOP_WHEN_FULL 0x20U
#define FLAG_FULL 0x40U
#define FLAG_TRIGGERED 0x80U

#define BLOCK_INFO 0U
#define BLOCK_EVENTS 1U
#define BLOCK_NAMES 2U
#define BLOCK_IMAGE 3U
#define BLOCK_END 4U
#define BLOCK_TABLE 5U

#define NAME_ISR 1U
#define NAME_CHANGED 2U /* renamed while the ring held events, perhaps of an earlier task */
#define NAME_REFUSED 4U /* in the last entry: a further name did not fit */

struct name {
    uint32_t id;
    uint8_t kind;
    char text[RAM_TRACE_NAME_LENGTH]; /* NUL-terminated only if shorter than the array */
};

#define KERNEL_MAGIC 0x9E4C4254U
#define NAME_WORDS ((RAM_TRACE_NAME_LENGTH + 3U) / 4U)
#define TABLE_LAYOUT ((uint32_t)NAME_WORDS << 16 | RAM_TRACE_MAX_OBJECTS << 8 | RAM_TRACE_MAX_NAMES)
#define WORDS(type) ((uint32_t)(sizeof(type) / sizeof(uint32_t)))
#define NO_PRIORITY 0x80000000U
#define NOT_MEASURED UINT32_MAX
#define NEVER_NAMED 0x100U /* an empty name that a later task with the same id cannot replace */

#define TABLE_VALID 0x01U
#define TABLE_STALE 0x02U     /* it is not as of the last event */
#define TABLE_NOTES 0x04U     /* the notes of a snapshot are filled in */
#define TABLE_MEASURED 0x08U  /* the stacks have been measured, or are gone */
#define TABLE_NO_TASK 0x10U   /* there was no room for a task */
#define TABLE_NO_OBJECT 0x20U /* there was no room for an object */
#define TABLE_OBJECT_0 0x40U  /* the firmware tried to name an object with the id 0 */

/* The low byte of an entry's traits is a task's role or an object's kind. */
#define TRAIT_FILL_SHIFT 8U
#define TRAIT_FILLED_SHIFT 16U /* two bits: what first_filled() gave for the new stack */
#define TRAIT_USED 0x01000000U
#define TRAIT_FRESH 0x02000000U /* the entry is newer than the snapshot */
#define TRAIT_CAPACITY 0x04000000U

#define STATE_READY 1U
#define STATE_WAITING 2U
#define STATE_SUSPENDED 3U

/* Any other value of an object's `latest` is the depth of interrupts at a take. */
#define OBJECT_UNTOUCHED 0x100U
#define OBJECT_GIVEN 0x101U

/* The tables consist of words alone, which are copied and sent as they are. */
struct entry {
    uint32_t id;
    uint32_t traits;
};

struct task {
    struct entry entry;
    uint32_t state;
    uint32_t object;
    uint32_t priority;
    uint32_t inherited;
    uint32_t stack_size;
    uint32_t stack_low; /* the two halves of the stack's lowest address */
    uint32_t stack_high;
};

struct object {
    struct entry entry;
    uint32_t latest;
    uint32_t level;
    uint32_t taker;
    uint32_t capacity;
    uint32_t name[NAME_WORDS];
};

struct table {
    uint32_t flags;
    uint32_t layout;
    uint32_t has_states;
    struct task tasks[RAM_TRACE_MAX_NAMES];
    struct object objects[RAM_TRACE_MAX_OBJECTS];
};

/* What would be lost when a task ends. */
struct notes {
    uint32_t stack_used;
    uint32_t name[NAME_WORDS];
};

struct snapshot {
    struct table table;
    struct notes notes[RAM_TRACE_MAX_NAMES];
};

struct saver;

/* Only the kernel section names the variable of this type, so a firmware that calls nothing there
 * does not link it. The rest of the tracer reaches it through the ring's `link`. */
struct kernel {
    uint32_t magic;
    uint32_t address; /* its own, by which a reader of a RAM dump checks the link */
    uint32_t ring_at; /* offsets from this struct */
    uint32_t link_at;
    struct table now;
    /* The kernel runs on when recording has stopped. The table is copied here before it changes, so
     * that a dump has it as of the last event. */
    struct snapshot saved;
    /* These are set anew at every boot, before they are used. */
    uint32_t (*context)(void);
    void (*task_switch)(uint32_t id);
    void (*after_start)(void);
    void (*before_stop)(void);
    void (*send_table)(struct saver *saver);
};

/* This holds everything that a reader of a RAM dump, or the next boot, needs. Positions in the
 * buffer are offsets from this struct, so a RAM dump can be read without knowing its start
 * address. */
struct ring {
    uint32_t magic;
    uintptr_t head;
    uintptr_t start;
    uintptr_t end;
    uint32_t half_laps;     /* odd while the head is on its way back to the start */
    uint32_t continuations; /* the total ever written */
    uint32_t dropped;
    uint32_t frequency;
    uint32_t build_tag; /* CRC32 of the build ID */
    uint32_t task;      /* the task that was running at the last event */
    uint16_t isr;       /* the interrupt that was running at the last event */
    uint8_t bits;
    uint8_t flags;

    uint32_t names_magic;
    uint8_t name_count;
    uint8_t name_length;
    uint8_t name_size;
    uint8_t core;
    struct name names[RAM_TRACE_MAX_NAMES];

    /* LIVE_LINKED says which member is in use. Sharing makes the link cost no RAM. */
    union {
        uint32_t (*context)(void);
        volatile struct kernel *kernel;
    } link;
};

#define ISR_LEVELS 6U
#define LIMIT_STOPPED 0U
#define LIMIT_SLOW 1U

#define LIVE_READY 0x01U
#define LIVE_SAVING 0x02U
#define LIVE_SCHEDULED 0x04U
#define LIVE_NAMES 0x08U  /* the names in struct ring are not left over from before a reset */
#define LIVE_POLLED 0x10U /* there is a context callback */
#define LIVE_LINKED 0x20U /* the ring links to a struct kernel, perhaps one from before a reset */
#define LIVE_KERNEL 0x40U /* that struct has been set up since the last reset */

/* This state is zeroed at every boot, unlike struct ring. */
struct live {
    /* The hooks write a slot directly if it lies below this address, and call record()
     * otherwise. */
    volatile uintptr_t limit;
    uint32_t task;
    uint16_t isr[ISR_LEVELS];
    uint16_t countdown; /* events left until a trigger stops recording */
    uint8_t isr_depth;
    uint8_t flags;
#ifndef RAM_TRACE_TIMESTAMP
    uint32_t (*timestamp)(void);
#endif
#ifndef RAM_TRACE_LOCK
    uint32_t (*lock)(void);
    void (*unlock)(uint32_t);
#endif
};

/* The ring is volatile because a debugger or a reset can intervene between any two stores. */
#if RAM_TRACE_NOINIT
__attribute__((section(".noinit")))
#endif
static volatile struct ring ram_trace_ring;
static struct live ram_trace_live;
static const RamTraceSink_t *ram_trace_sinks[RAM_TRACE_MAX_SINKS];

#define RING ram_trace_ring
#define LIVE ram_trace_live
#define LAST_NAME RING.names[RAM_TRACE_MAX_NAMES - 1]
#define ANCHOR ((uintptr_t)__cyg_profile_func_enter)

/* ---- Recording ---- */

INLINE uint32_t now(void)
{
#ifdef RAM_TRACE_TIMESTAMP
    return RAM_TRACE_TIMESTAMP();
#else
    return LIVE.timestamp();
#endif
}

INLINE uint32_t lock(void)
{
#ifdef RAM_TRACE_LOCK
    return RAM_TRACE_LOCK();
#else
    return LIVE.lock ? LIVE.lock() : 0U;
#endif
}

INLINE void unlock(uint32_t state)
{
#ifdef RAM_TRACE_LOCK
    RAM_TRACE_UNLOCK(state);
#else
    if (LIVE.unlock)
        LIVE.unlock(state);
#endif
}

INLINE volatile RamTraceEvent_t *slot_at(uintptr_t place)
{
    return (volatile RamTraceEvent_t *)((uintptr_t)&RING + place);
}

INLINE uint32_t function_word(uintptr_t address, uint32_t entering)
{
#if RAM_TRACE_RELATIVE
    uintptr_t distance = address - ANCHOR + RELATIVE_BIAS;
    return (distance < SPECIAL / 2U ? (uint32_t)distance << 1 : 0U) | entering;
#elif defined(__thumb__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    return entering ? address : address - 1U; /* bit 0 is always set here */
#else
    return entering ? (uint32_t)address | 1U : (uint32_t)address & ~1U;
#endif
}

LOCAL uint32_t name_word(const char *name)
{
#if RAM_TRACE_RELATIVE
    uintptr_t distance = (uintptr_t)name - ANCHOR + RELATIVE_BIAS;
    return !name ? 0U : distance < SPECIAL ? (uint32_t)distance : 1U;
#else
    return (uint32_t)(uintptr_t)name;
#endif
}

LOCAL void set_flags(uint32_t on, uint32_t off)
{
    RING.flags = (uint8_t)((RING.flags | on) & ~off);
}

INLINE uint32_t (*volatile *context_callback(void))(void)
{
    return LIVE.flags & LIVE_LINKED ? &RING.link.kernel->context : &RING.link.context;
}

LOCAL __attribute__((noinline)) void ask_for_task(void)
{
    if (LIVE.flags & LIVE_POLLED)
        LIVE.task = (*context_callback())();
}

LOCAL void open_gate(void)
{
    int slow = (LIVE.flags & LIVE_POLLED) || LIVE.countdown || (RING.flags & FLAG_FULL);
    LIVE.limit = slow ? LIMIT_SLOW : (uintptr_t)slot_at(RING.end);
}

LOCAL void close_gate(void)
{
    LIVE.limit = LIMIT_STOPPED;
    LIVE.countdown = 0;
    if (!(RING.flags & FLAG_FROZEN))
        set_flags(0U, FLAG_RUNNING);
}

LOCAL void put_slot(uint32_t value, uint32_t word)
{
    if (RING.head == RING.end) {
        RING.half_laps = RING.half_laps + 1U;
        RING.head = RING.start;
        RING.half_laps = RING.half_laps + 1U;
    }
    uintptr_t head = RING.head;
    slot_at(head)->value = value;
    slot_at(head)->word = word;
    RING.head = head + SLOT_BYTES;
}

/* Stores the first slot of an event that takes `slots` slots, or drops the event and returns 0. The
 * caller holds the lock. */
LOCAL int begin_event(uint32_t word, uint32_t slots)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return 0;
    if ((RING.flags & FLAG_STOP_WHEN_FULL) && RING.end - RING.head < slots * SLOT_BYTES) {
        set_flags(FLAG_FULL, FLAG_RUNNING);
        LIVE.limit = LIMIT_SLOW;
    }
    int stored = !(RING.flags & FLAG_FULL);
    if (stored)
        put_slot(now(), word);
    else if (RING.dropped != UINT32_MAX)
        RING.dropped = RING.dropped + 1U;
    return stored;
}

LOCAL void put_continuation(uint32_t value, uint32_t bits)
{
    put_slot(value, SPECIAL | bits);
    RING.continuations = RING.continuations + 1U;
}

LOCAL void end_event(void)
{
    if (LIVE.countdown && --LIVE.countdown == 0U)
        close_gate();
}

INLINE uint32_t special_word(uint32_t kind, uint32_t payload)
{
    return SPECIAL | kind << 24 | payload;
}

/* Stores an event with two 32-bit operands, and a third if `bits` has MORE. The caller holds the
 * lock. */
LOCAL int put_long(uint32_t kind, uint32_t a, uint32_t b, uint32_t bits, uint32_t c)
{
    if (!begin_event(special_word(kind, a >> 8), bits & MORE ? 3U : 2U))
        return 0;
    put_continuation(b, (a & 0xFFU) | bits);
    if (bits & MORE)
        put_continuation(c, 0U);
    return 1;
}

LOCAL void put_switch(void)
{
    if ((LIVE.task != RING.task || (RING.flags & FLAG_FULL)) &&
        put_long(KIND_SWITCH, RING.task, LIVE.task, 0U, 0U)) {
        RING.task = LIVE.task;
        end_event();
    }
}

LOCAL __attribute__((noinline)) void poll_context(void)
{
    if ((LIVE.flags & LIVE_POLLED) && LIVE.limit != LIMIT_STOPPED) {
        ask_for_task();
        if (!(RING.flags & FLAG_FULL))
            put_switch();
    }
}

/* Finishes an event of one slot, and releases the lock. */
LOCAL __attribute__((noinline)) void record(uint32_t word, uint32_t state)
{
    poll_context();
    if (begin_event(word, 1U))
        end_event();
    unlock(state);
}

LOCAL void record_long(uint32_t kind, uint32_t a, uint32_t b, uint32_t bits, uint32_t c)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return;
    uint32_t state = lock();
    poll_context();
    if (put_long(kind, a, b, bits, c))
        end_event();
    unlock(state);
}

/* Forces a value into a register at this point. Together with keeping the limit in r12 and reading
 * the head twice, this lets GCC use only scratch registers on Thumb-2, which saves a push and a
 * pop. */
#define PIN(value) __asm__("" : "+r"(value))

INLINE void hook(void *function, uint32_t entering)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return;
    uint32_t word = function_word((uintptr_t)function, entering);
    PIN(word);
    /* The limit is read again, since an interrupt may have stopped the ring. The timestamp is read
     * inside the lock, or events could be stored out of order. */
    uint32_t state = lock();
    volatile RamTraceEvent_t *slot = slot_at(RING.head);
    PIN(slot);
#ifdef __thumb2__
    register uintptr_t limit __asm__("r12") = LIVE.limit;
    PIN(limit);
#else
    uintptr_t limit = LIVE.limit;
#endif
    if (__builtin_expect((uintptr_t)slot >= limit, 0)) {
        record(word, state);
        return;
    }
    slot->word = word;
    __asm__ volatile(""); /* the clock's address can then reuse the word's register */
    slot->value = now();
    RING.head = RING.head + SLOT_BYTES;
    unlock(state);
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)call_site;
    hook(function, 1U);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)call_site;
    hook(function, 0U);
}

LOCAL __attribute__((noinline)) void note_scheduling(void)
{
    LIVE.flags |= LIVE_SCHEDULED;
    if (LIVE.limit != LIMIT_STOPPED)
        set_flags(FLAG_SCHEDULED, 0U);
}

INLINE void switch_to(uint32_t id)
{
    note_scheduling();
    if (LIVE.task != id) {
        LIVE.task = id;
        put_switch();
    }
}

LOCAL __attribute__((noinline)) void switch_without_table(uint32_t id)
{
    uint32_t state = lock();
    switch_to(id);
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_task_switch(uint32_t id)
{
    if (LIVE.flags & LIVE_KERNEL)
        RING.link.kernel->task_switch(id);
    else
        switch_without_table(id);
}

LOCAL uint16_t isr_code(int32_t number)
{
    uint16_t code = (uint16_t)(((uint32_t)number + 17U) & 0xFFFU);
    return code ? code : (uint16_t)UNKNOWN_ISR;
}

/* Returns 0 outside any interrupt. */
LOCAL uint16_t current_isr(void)
{
    if (LIVE.isr_depth > ISR_LEVELS)
        return UNKNOWN_ISR;
    return LIVE.isr_depth ? LIVE.isr[LIVE.isr_depth - 1U] : (uint16_t)0U;
}

/* The event holds both the old and the new interrupt, so that the oldest such event in a wrapped
 * ring shows what was running before it. `word` has all but the old one. */
INLINE uint32_t with_old_isr(uint32_t word)
{
    return word | (uint32_t)RING.isr << 12;
}

LOCAL __attribute__((noinline)) void put_isr_change(uint32_t word)
{
    if (begin_event(with_old_isr(word), 1U)) {
        RING.isr = word & 0xFFFU;
        end_event();
    }
}

LOCAL __attribute__((noinline)) void record_isr_slowly(uint32_t word, uint32_t state)
{
    note_scheduling();
    put_isr_change(word);
    unlock(state);
}

/* Finishes an interrupt's entry or exit, and releases the lock. */
LOCAL __attribute__((noinline)) void record_isr(uint32_t word, uint32_t state)
{
    volatile RamTraceEvent_t *slot = slot_at(RING.head);
    PIN(slot);
    if (RARELY((uintptr_t)slot >= LIVE.limit || !(LIVE.flags & LIVE_SCHEDULED))) {
        record_isr_slowly(word, state);
        return;
    }
    slot->word = with_old_isr(word);
    slot->value = now();
    RING.head = RING.head + SLOT_BYTES;
    RING.isr = word & 0xFFFU;
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_isr_enter(int32_t number)
{
    uint32_t state = lock();
    uint32_t depth = LIVE.isr_depth++;
    uint32_t isr = UNKNOWN_ISR;
    if (depth < ISR_LEVELS)
        isr = LIVE.isr[depth] = isr_code(number);
    record_isr(special_word(KIND_ISR_ENTER, isr), state);
}

RAM_TRACE_QUIET void ram_trace_isr_exit(void)
{
    uint32_t state = lock();
    if (LIVE.isr_depth) {
        LIVE.isr_depth--;
        record_isr(special_word(KIND_ISR_EXIT, current_isr()), state);
    } else {
        unlock(state);
    }
}

RAM_TRACE_QUIET uint32_t ram_trace_isr_depth(void)
{
    return LIVE.isr_depth;
}

RAM_TRACE_QUIET void ram_trace_mark(const char *name)
{
    record_long(KIND_MARK, name_word(name), 0U, 0U, 0U);
}

RAM_TRACE_QUIET void ram_trace_counter(const char *name, int64_t value)
{
    record_long(KIND_COUNTER, name_word(name), (uint32_t)value,
                value < INT32_MIN || value > INT32_MAX ? MORE : 0U,
                (uint32_t)((uint64_t)value >> 32));
}

RAM_TRACE_QUIET void ram_trace_span_begin(const char *name, const char *subname)
{
    record_long(KIND_SPAN_BEGIN, name_word(name), name_word(subname), 0U, 0U);
}

RAM_TRACE_QUIET void ram_trace_span_end(const char *name, const char *subname)
{
    record_long(KIND_SPAN_END, name_word(name), name_word(subname), 0U, 0U);
}

RAM_TRACE_QUIET void ram_trace_scope_end_(const RamTraceScope_t *scope)
{
    ram_trace_span_end(scope->name, scope->subname);
}

RAM_TRACE_QUIET void ram_trace_tick(void)
{
    if (LIVE.limit != LIMIT_STOPPED)
        record(special_word(KIND_TICK, 0U), lock());
}

RAM_TRACE_QUIET void ram_trace_unwind(void (*function)(void))
{
    record_long(KIND_UNWIND, function_word((uintptr_t)function, 0U), 0U, 0U, 0U);
}

/* ---- Control ---- */

LOCAL uint32_t crc_byte(uint32_t crc, uint32_t byte)
{
    static const uint32_t nibbles[16] = {0x00000000U, 0x1DB71064U, 0x3B6E20C8U, 0x26D930ACU,
                                         0x76DC4190U, 0x6B6B51F4U, 0x4DB26158U, 0x5005713CU,
                                         0xEDB88320U, 0xF00F9344U, 0xD6D6A3E8U, 0xCB61B38CU,
                                         0x9B64C2B0U, 0x86D3D2D4U, 0xA00AE278U, 0xBDBDF21CU};
    crc = ~crc ^ (byte & 0xFFU);
    crc = crc >> 4 ^ nibbles[crc & 15U];
    return ~(crc >> 4 ^ nibbles[crc & 15U]);
}

#define BUILD_ID_AT 16U /* after the note's three words and "GNU" */

LOCAL __attribute__((noinline)) uint32_t build_id_length(void)
{
    const uint8_t *note = RAM_TRACE_BUILD_ID_NOTE();
    if (!note || note[12] != 'G' || note[13] != 'N' || note[14] != 'U')
        return 0U;
    uint32_t length = (uint32_t)note[4] | note[7]; /* in either byte order */
    return length < 20U ? length : 20U;
}

LOCAL uint32_t build_tag(void)
{
    uint32_t crc = 0U;
    for (uint32_t i = 0U; i < build_id_length(); i++)
        crc = crc_byte(crc, RAM_TRACE_BUILD_ID_NOTE()[BUILD_ID_AT + i]);
    return crc;
}

LOCAL __attribute__((noinline)) void prepare_names(void)
{
    if (LIVE.flags & LIVE_NAMES)
        return;
    LIVE.flags |= LIVE_NAMES;
    RING.name_count = 0U;
    RING.name_length = RAM_TRACE_NAME_LENGTH;
    RING.name_size = (uint8_t)sizeof(struct name);
    RING.core = RAM_TRACE_CORE;
    LAST_NAME.kind = 0U;
    RING.names_magic = NAMES_MAGIC;
}

LOCAL int is_empty(void)
{
    return RING.head == RING.start && RING.half_laps == 0U;
}

/* Returns the index of a name, or the number of names if there is no such name. */
INLINE uint32_t find_name(uint32_t kind, uint32_t id)
{
    uint32_t at = 0U;
    while (at < RING.name_count &&
           (RING.names[at].id != id || (RING.names[at].kind & NAME_ISR) != kind))
        at++;
    return at;
}

LOCAL RamTraceResult_t set_name(uint8_t kind, uint32_t id, const char *text)
{
    if (!text)
        return RAM_TRACE_ERROR_ARGUMENT;
    uint32_t state = lock();
    prepare_names();
    uint32_t at = find_name(kind, id);
    if (at < RAM_TRACE_MAX_NAMES) {
        RING.names[at].id = id;
        if (at == RING.name_count)
            RING.names[at].kind = kind;
        for (uint32_t i = 0U; i < RAM_TRACE_NAME_LENGTH; i++) {
            if (at < RING.name_count && RING.names[at].text[i] != *text && !is_empty())
                RING.names[at].kind = RING.names[at].kind | NAME_CHANGED;
            RING.names[at].text[i] = *text;
            text += *text != '\0';
        }
        if (at == RING.name_count)
            RING.name_count = (uint8_t)(at + 1U);
    } else {
        LAST_NAME.kind = LAST_NAME.kind | NAME_REFUSED;
    }
    unlock(state);
    return at < RAM_TRACE_MAX_NAMES ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_task_name(uint32_t id, const char *name)
{
    return set_name(0U, id, name);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_isr_name(int32_t number, const char *name)
{
    return set_name(NAME_ISR, isr_code(number), name);
}

LOCAL void empty_ring(void)
{
    close_gate();
    RING.half_laps = 0U;
    RING.head = RING.start;
    RING.continuations = 0U;
    RING.dropped = 0U;
    prepare_names();
    for (uint32_t i = 0U; i < RING.name_count; i++)
        RING.names[i].kind = RING.names[i].kind & (NAME_ISR | NAME_REFUSED);
#if RAM_TRACE_NOINIT
    if ((LIVE.flags & (LIVE_LINKED | LIVE_KERNEL)) == LIVE_LINKED) { /* to the last boot's table */
        RING.link.context = RING.link.kernel->context;
        LIVE.flags &= (uint8_t)~LIVE_LINKED;
    }
#endif
    RING.flags = (uint8_t)((RING.flags & FLAG_STOP_WHEN_FULL) |
                           (LIVE.flags & LIVE_POLLED ? FLAG_POLLED : 0U) |
                           (RAM_TRACE_RELATIVE ? FLAG_RELATIVE : 0U));
}

LOCAL int is_recording(void)
{
    return LIVE.limit != LIMIT_STOPPED && !(RING.flags & FLAG_FULL);
}

LOCAL RamTraceResult_t check_idle(void)
{
    if (!(LIVE.flags & LIVE_READY))
        return RAM_TRACE_ERROR_STATE;
    return (LIVE.flags & LIVE_SAVING) || is_recording() ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_OK;
}

/* Validates a configuration and installs its callbacks. */
LOCAL RamTraceResult_t attach(const RamTraceConfig_t *config)
{
    if (!config || !config->buffer || ((uintptr_t)config->buffer & 3U) ||
        config->buffer_size < 4U * SLOT_BYTES || config->buffer_size / SLOT_BYTES > 0x0FFFFFFFU ||
        !config->timestamp_frequency || (uint32_t)config->mode > 1U ||
        config->timestamp_bits > 32U || (config->timestamp_bits && config->timestamp_bits < 8U) ||
        !config->platform.lock != !config->platform.unlock)
        return RAM_TRACE_ERROR_ARGUMENT;
    if (check_idle() == RAM_TRACE_ERROR_BUSY)
        return RAM_TRACE_ERROR_BUSY;
#ifndef RAM_TRACE_TIMESTAMP
    if (!config->platform.timestamp)
        return RAM_TRACE_ERROR_ARGUMENT;
    LIVE.timestamp = config->platform.timestamp;
#endif
    LIVE.limit = LIMIT_STOPPED;
#ifndef RAM_TRACE_LOCK
    /* Install lock and unlock while holding the new lock, so that a hook in an interrupt never sees
     * one without the other. */
    uint32_t state = config->platform.lock ? config->platform.lock() : 0U;
    LIVE.lock = config->platform.lock;
    LIVE.unlock = config->platform.unlock;
    unlock(state);
#endif
    return RAM_TRACE_OK;
}

LOCAL int survived(uintptr_t start, uintptr_t size, uint32_t tag)
{
    uintptr_t used = RING.head - start;
    return RING.magic == RING_MAGIC && RING.names_magic == NAMES_MAGIC && RING.build_tag == tag &&
           RING.start == start && RING.end == start + size && used <= size &&
           used % SLOT_BYTES == 0U && RING.name_count <= RAM_TRACE_MAX_NAMES && RING.bits >= 8U &&
           RING.bits <= 32U && !is_empty();
}

/* Copies the table to the snapshot, whose first word, the flags, is written last. */
INLINE void copy_table(volatile struct kernel *kernel)
{
    for (uint32_t i = WORDS(struct table); i--;)
        ((volatile uint32_t *)&kernel->saved)[i] = ((volatile uint32_t *)&kernel->now)[i];
}

#define LINK_REACH 0x100000U

/* Keeps the kernel's table from before the reset, if there was one. The link is followed only to a
 * place near the ring, since a stray write may have changed it. */
INLINE void recover_table(void)
{
    volatile struct kernel *kernel = RING.link.kernel;
    uintptr_t distance = (uintptr_t)kernel - (uintptr_t)&RING + LINK_REACH;
    if ((LIVE.flags & LIVE_LINKED) || (distance & ~(2U * LINK_REACH - 4UL)) ||
        kernel->magic != KERNEL_MAGIC || kernel->now.layout != TABLE_LAYOUT)
        return;
    if (!kernel->saved.table.flags)
        copy_table(kernel);
    kernel->saved.table.flags = kernel->saved.table.flags | TABLE_MEASURED;
    LIVE.flags |= LIVE_LINKED;
}

/* Returns whether a ring survived a reset, and if so keeps it. */
LOCAL int keep_survivor(uintptr_t start, uintptr_t size, uint32_t tag)
{
    if (!survived(start, size, tag))
        return 0;
    if (RAM_TRACE_NOINIT)
        recover_table();
    LIVE.flags |= LIVE_NAMES;
    set_flags(FLAG_FROZEN, 0U);
    return 1;
}

/* `keep` is keep_survivor() or NULL, so that only a firmware that recovers links that function. */
LOCAL __attribute__((noinline)) RamTraceResult_t
set_up(const RamTraceConfig_t *config, int (*keep)(uintptr_t start, uintptr_t size, uint32_t tag))
{
    RamTraceResult_t result = attach(config);
    if (result != RAM_TRACE_OK)
        return result;
    uintptr_t start = (uintptr_t)config->buffer - (uintptr_t)&RING;
    uintptr_t size = config->buffer_size - config->buffer_size % SLOT_BYTES;
    uint32_t tag = build_tag();

    uint32_t state = lock();
    LIVE.flags = (uint8_t)((LIVE.flags & ~LIVE_POLLED) | LIVE_READY |
                           (config->platform.context ? LIVE_POLLED : 0U));
    if (!keep || !keep(start, size, tag)) {
        RING.magic = 0U;
        RING.start = start;
        RING.end = start + size;
        RING.frequency = config->timestamp_frequency;
        RING.bits = (uint8_t)(config->timestamp_bits ? config->timestamp_bits : 32U);
        RING.build_tag = tag;
        empty_ring();
        RING.magic = RING_MAGIC;
        result = keep ? RAM_TRACE_ERROR_NOT_FOUND : RAM_TRACE_OK;
    }
    set_flags(config->mode == RAM_TRACE_MODE_WRAP ? 0U : FLAG_STOP_WHEN_FULL,
              config->mode == RAM_TRACE_MODE_WRAP ? FLAG_STOP_WHEN_FULL : 0U);
    *context_callback() = config->platform.context;
    unlock(state);
    return result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_init(const RamTraceConfig_t *config)
{
    return set_up(config, NULL);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_recover(const RamTraceConfig_t *config)
{
    return set_up(config, keep_survivor);
}

LOCAL RamTraceResult_t start_locked(void)
{
    if (RING.flags & (FLAG_FROZEN | FLAG_FULL))
        return RING.flags & FLAG_FROZEN ? RAM_TRACE_ERROR_STATE : RAM_TRACE_ERROR_FULL;
    if (LIVE.limit != LIMIT_STOPPED)
        return RAM_TRACE_OK;
    ask_for_task();
    set_flags(FLAG_RUNNING | (LIVE.flags & LIVE_SCHEDULED ? FLAG_SCHEDULED : 0U), FLAG_TRIGGERED);
    open_gate();
    if (is_empty()) {
        RING.task = LIVE.task;
        RING.isr = current_isr();
    } else {
        put_isr_change(special_word(KIND_RESUME, current_isr()));
    }
    if (LIVE.flags & LIVE_KERNEL)
        RING.link.kernel->after_start();
    if (!is_empty())
        put_switch();
    return RAM_TRACE_OK;
}

LOCAL RamTraceResult_t control(int reset, int start)
{
    uint32_t state = lock();
    RamTraceResult_t result = !(LIVE.flags & LIVE_READY) ? RAM_TRACE_ERROR_STATE
                              : LIVE.flags & LIVE_SAVING ? RAM_TRACE_ERROR_BUSY
                                                         : RAM_TRACE_OK;
    if (result == RAM_TRACE_OK) {
        if (reset)
            empty_ring();
        if (start) {
            result = start_locked();
        } else {
            if (LIVE.flags & LIVE_KERNEL)
                RING.link.kernel->before_stop();
            close_gate();
        }
    }
    unlock(state);
    return result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_start(uint32_t reset)
{
    return control(reset != 0U, 1);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_stop(void)
{
    return control(0, 0);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_reset(void)
{
    return control(1, 0);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_trigger(uint32_t events)
{
    if (events > UINT16_MAX)
        return RAM_TRACE_ERROR_ARGUMENT;
    uint32_t state = lock();
    RamTraceResult_t result = is_recording() ? RAM_TRACE_OK : RAM_TRACE_ERROR_STATE;
    if (result == RAM_TRACE_OK && !LIVE.countdown) {
        poll_context();
        begin_event(special_word(KIND_TRIGGER, 0U), 1U);
        set_flags(FLAG_TRIGGERED, 0U);
        LIVE.countdown = (uint16_t)events;
        if (events)
            open_gate();
        else
            close_gate();
    }
    unlock(state);
    return result;
}

RAM_TRACE_QUIET void ram_trace_freeze(void)
{
    LIVE.limit = LIMIT_STOPPED;
    if (LIVE.flags & LIVE_READY)
        set_flags(FLAG_FROZEN, 0U);
}

/* ---- The kernel: the table of tasks and objects ---- */

/* An index is a hash table with at least four buckets for each entry. */
#define BUCKET_BITS(n)                                                                             \
    ((n) > 128 ? 10U : (n) > 64 ? 9U : (n) > 32 ? 8U : (n) > 16 ? 7U : (n) > 8 ? 6U : 5U)
#define TASK_BITS BUCKET_BITS(RAM_TRACE_MAX_NAMES)
#define OBJECT_BITS BUCKET_BITS(RAM_TRACE_MAX_OBJECTS)
#define MULTIPLIER_STEP 0x9E3779B1U
#define MULTIPLIER_TRIES 48U
#define FEW_ENTRIES 24U /* with more, hardly any multiplier gives each entry its own bucket */

struct hash {
    uint32_t multiplier;
    uint32_t collisions; /* the entries that are not in their own bucket */
};

/* This is zeroed at every boot, so the first call finds nothing, and sets up the table. */
static struct {
    volatile struct entry *tasks[1U << TASK_BITS];
    struct hash task_hash;
    struct hash object_hash;
    uint32_t awaited;   /* what the running task is about to wait for, if it is */
    uint32_t has_ended; /* the running task has ended, and is this one: */
    uint32_t ended;
    volatile struct entry *objects[1U << OBJECT_BITS];
} ram_trace_index;

/* The section is not the ring's own, so that the linker can discard it. */
#if RAM_TRACE_NOINIT
__attribute__((section(".noinit.ram_trace_kernel")))
#endif
static volatile struct kernel ram_trace_kernel;

#define INDEX ram_trace_index
#define TABLES ram_trace_kernel
#define TABLE TABLES.now
#define SAVED TABLES.saved

/* Describes the tasks or the objects, for the code that serves both. */
struct shelf {
    volatile struct entry *first;
    volatile struct entry **buckets;
    struct hash *hash;
    uint8_t count;
    uint8_t words; /* of an entry */
    uint8_t bits;
    uint8_t no_room; /* the flag to set if an entry does not fit */
};

static const struct shelf task_shelf = {&TABLE.tasks[0].entry, INDEX.tasks,        &INDEX.task_hash,
                                        RAM_TRACE_MAX_NAMES,   WORDS(struct task), TASK_BITS,
                                        TABLE_NO_TASK};
static const struct shelf object_shelf = {
    &TABLE.objects[0].entry, INDEX.objects, &INDEX.object_hash, RAM_TRACE_MAX_OBJECTS,
    WORDS(struct object),    OBJECT_BITS,   TABLE_NO_OBJECT};

LOCAL void clear_words(volatile void *words, uint32_t count)
{
    while (count--)
        ((volatile uint32_t *)words)[count] = 0U;
}

INLINE uint32_t bucket_of(uint32_t id, uint32_t multiplier, uint32_t bits)
{
    return id * multiplier >> (32U - bits);
}

INLINE volatile struct entry *entry_at(const struct shelf *shelf, uint32_t at)
{
    return (volatile struct entry *)((volatile uint32_t *)shelf->first + at * shelf->words);
}

/* Returns the bucket that has this id, or else the empty one where it belongs. */
LOCAL volatile struct entry **find_bucket(const struct shelf *shelf, uint32_t id)
{
    uint32_t at = bucket_of(id, shelf->hash->multiplier, shelf->bits);
    while (shelf->buckets[at] && shelf->buckets[at]->id != id)
        at = (at + 1U) & ((1U << shelf->bits) - 1U);
    return &shelf->buckets[at];
}

LOCAL void index_entry(const struct shelf *shelf, volatile struct entry *entry)
{
    shelf->hash->collisions +=
        shelf->buckets[bucket_of(entry->id, shelf->hash->multiplier, shelf->bits)] != NULL;
    *find_bucket(shelf, entry->id) = entry;
}

LOCAL void rebuild_index(const struct shelf *shelf)
{
    for (uint32_t i = 0U; i < 1U << shelf->bits; i++)
        *(volatile struct entry *volatile *)&shelf->buckets[i] = NULL; /* not a memset */
    shelf->hash->collisions = 0U;
    for (uint32_t i = 0U; i < shelf->count; i++)
        if (entry_at(shelf, i)->traits)
            index_entry(shelf, entry_at(shelf, i));
}

LOCAL int separates_entries(const struct shelf *shelf, uint32_t multiplier)
{
    uint32_t taken[(1U << BUCKET_BITS(RAM_TRACE_MAX_NAMES | RAM_TRACE_MAX_OBJECTS)) / 32U];
    clear_words(taken, WORDS(taken));
    for (uint32_t i = 0U; i < shelf->count; i++) {
        if (!entry_at(shelf, i)->traits)
            continue;
        uint32_t at = bucket_of(entry_at(shelf, i)->id, multiplier, shelf->bits);
        if (taken[at / 32U] >> at % 32U & 1U)
            return 0;
        taken[at / 32U] |= (uint32_t)1U << at % 32U;
    }
    return 1;
}

/* Looks for a multiplier with which one look at the index finds any entry. */
LOCAL void avoid_collisions(const struct shelf *shelf)
{
    uint32_t multiplier = shelf->hash->multiplier;
    for (uint32_t i = 0U; i < MULTIPLIER_TRIES && shelf->hash->collisions; i++) {
        multiplier *= MULTIPLIER_STEP;
        if (separates_entries(shelf, multiplier)) {
            shelf->hash->multiplier = multiplier;
            rebuild_index(shelf);
        }
    }
}

/* Adds an entry that is otherwise zero. Returns NULL if there is no room. */
LOCAL volatile struct entry *add_entry(const struct shelf *shelf, uint32_t id)
{
    for (uint32_t i = 0U; i < shelf->count; i++) {
        volatile struct entry *entry = entry_at(shelf, i);
        if (entry->traits)
            continue;
        entry->id = id;
        entry->traits = TRAIT_USED | TRAIT_FRESH;
        index_entry(shelf, entry);
        if (i < FEW_ENTRIES)
            avoid_collisions(shelf);
        return entry;
    }
    TABLE.flags = TABLE.flags | shelf->no_room;
    return NULL;
}

LOCAL void remove_entry(const struct shelf *shelf, volatile struct entry *entry)
{
    entry->traits = 0U;
    clear_words(entry, shelf->words);
    rebuild_index(shelf);
}

INLINE volatile struct task *find_task(uint32_t id)
{
    return (volatile struct task *)*find_bucket(&task_shelf, id);
}

INLINE volatile struct object *find_object(uint32_t id)
{
    return (volatile struct object *)*find_bucket(&object_shelf, id);
}

LOCAL int has_name(uint32_t id)
{
    return find_name(0U, id) < RING.name_count;
}

/* Returns whether this is a task that has ended itself, and runs on until the next switch. */
LOCAL int has_ended(uint32_t id)
{
    return INDEX.has_ended && id == INDEX.ended && id == LIVE.task;
}

/* Returns the task's entry, which is added if need be. Returns NULL if it cannot have one. */
LOCAL volatile struct task *need_task(uint32_t id)
{
    volatile struct task *task = find_task(id);
    if (task || (has_ended(id) && !has_name(id)))
        return task;
    task = (volatile struct task *)add_entry(&task_shelf, id);
    if (task) {
        task->priority = NO_PRIORITY;
        task->inherited = NO_PRIORITY;
    }
    return task;
}

/* Stores a name with its first character in the lowest byte, whatever the byte order. */
LOCAL void pack_name(volatile uint32_t *words, const volatile char *text)
{
    clear_words(words, NAME_WORDS);
    for (uint32_t i = 0U; text && i < RAM_TRACE_NAME_LENGTH && text[i]; i++)
        words[i / 4U] = words[i / 4U] | (uint32_t)(uint8_t)text[i] << i % 4U * 8U;
}

LOCAL void note_task(volatile struct notes *notes, const volatile struct entry *entry)
{
    uint32_t at = entry->traits ? find_name(0U, entry->id) : RING.name_count;
    notes->stack_used = entry->traits ? NOT_MEASURED : 0U;
    pack_name(notes->name, at < RING.name_count ? RING.names[at].text : NULL);
}

LOCAL void add_notes(void)
{
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_NAMES; i++)
        note_task(&SAVED.notes[i], &SAVED.table.tasks[i].entry);
    SAVED.table.flags = SAVED.table.flags | TABLE_NOTES;
}

LOCAL void age_entries(const struct shelf *shelf)
{
    for (uint32_t i = 0U; i < shelf->count; i++)
        entry_at(shelf, i)->traits = entry_at(shelf, i)->traits & ~TRAIT_FRESH;
}

/* Call this before a change whose event was not recorded. */
LOCAL void keep_snapshot(void)
{
    if (SAVED.table.flags)
        return;
    /* A task that has only a name needs an entry too, or its name would be lost if it ended. */
    for (uint32_t i = 0U; i < RING.name_count; i++)
        if (!(RING.names[i].kind & NAME_ISR))
            need_task(RING.names[i].id);
    age_entries(&task_shelf);
    age_entries(&object_shelf);
    copy_table(&TABLES);
    add_notes();
}

/* Returns whether the entry is still the one that the snapshot has at the same place. */
INLINE int is_old(const volatile struct entry *entry)
{
    return (entry->traits & (TRAIT_USED | TRAIT_FRESH)) == TRAIT_USED;
}

#define GUARD_WORDS 2U /* some kernels put a guard value at the low end of a stack */

/* Returns the position, from 1, of the first word of a stack that has the fill, or 0 if none does.
 */
LOCAL uint32_t first_filled(const volatile uint8_t *stack, uint32_t size, uint32_t fill)
{
    for (uint32_t word = 1U; word <= GUARD_WORDS + 1U && word * 4U <= size; word++, stack += 4)
        if (stack[0] == fill && stack[1] == fill && stack[2] == fill && stack[3] == fill)
            return word;
    return 0U;
}

/* Returns the bytes of its stack that a task has used. This is slow, so it releases the lock
 * meanwhile. */
LOCAL uint32_t measure_stack(const volatile struct task *task, uint32_t *state)
{
    const volatile uint8_t *stack =
        (const volatile uint8_t *)(uintptr_t)((uint64_t)task->stack_high << 32 | task->stack_low);
    uint32_t size = task->stack_size;
    uint32_t fill = task->entry.traits >> TRAIT_FILL_SHIFT & 0xFFU;
    uint32_t word = task->entry.traits >> TRAIT_FILLED_SHIFT & 3U;
    if (!word)
        word = first_filled(stack, size, fill);
    if (!word)
        return NOT_MEASURED;
    uint32_t unused = (word - 1U) * 4U;
    unlock(*state);
    while (unused < size && stack[unused] == fill)
        unused++;
    *state = lock();
    return unused == (word - 1U) * 4U ? size : size - unused;
}

/* Prepares the snapshot for a dump. Once that is done, it does not change. */
LOCAL void complete_snapshot(void)
{
    uint32_t state = lock();
    keep_snapshot();
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_NAMES && !(SAVED.table.flags & TABLE_MEASURED); i++) {
        if (!is_old(&TABLE.tasks[i].entry))
            continue;
        uint32_t used = measure_stack(&SAVED.table.tasks[i], &state);
        if (is_old(&TABLE.tasks[i].entry))
            SAVED.notes[i].stack_used = used;
    }
    SAVED.table.flags = SAVED.table.flags | TABLE_MEASURED;
    unlock(state);
}

INLINE int put_kernel(uint32_t type, uint32_t a, uint32_t b, uint32_t c)
{
    return put_long(KIND_KERNEL, a, b, type, c);
}

/* Stores the words of an entry, and of the notes if there are any, and then the event that ends it.
 * Returns whether that event was stored. */
LOCAL int put_end(uint32_t type, uint32_t id, const volatile struct entry *entry,
                  const volatile struct notes *notes)
{
    volatile uint32_t words[WORDS(struct task) + WORDS(struct notes) + 2U];
    uint32_t count = 0U;
    clear_words(words, WORDS(words));
    for (; entry && count < (notes ? WORDS(struct task) : WORDS(struct object)); count++)
        words[count] = ((const volatile uint32_t *)entry)[count];
    for (uint32_t i = 0U; notes && i < WORDS(struct notes); i++)
        words[count++] = ((const volatile uint32_t *)notes)[i];
    while (count && !words[count - 1U])
        count--;
    uint32_t details = 0U;
    for (uint32_t at = 0U; at < count; at += 3U)
        put_kernel(KERNEL_DETAIL | details++ << 9, words[at], words[at + 1U], words[at + 2U]);
    return put_kernel(type, details, id, 0U);
}

/* Stores the events that lead from the priorities in `before`, which may be NULL, to the task's. */
LOCAL void put_priorities(const volatile struct task *before, const volatile struct task *task)
{
    uint32_t own = before ? before->priority : NO_PRIORITY;
    uint32_t inherited = before ? before->inherited : NO_PRIORITY;
    if (task->priority != own)
        put_kernel(KERNEL_PRIORITY, task->entry.id, task->priority, own);
    if (inherited == own)
        inherited = task->priority;
    if (task->inherited != inherited)
        put_kernel(KERNEL_INHERIT, task->entry.id, task->inherited, inherited);
}

/* Records what has ended, or changed its priority, since the snapshot. */
LOCAL void put_changes(void)
{
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_OBJECTS; i++) {
        const volatile struct entry *old = &SAVED.table.objects[i].entry;
        if (old->traits && !is_old(&TABLE.objects[i].entry))
            put_end(KERNEL_OBJECT_END, old->id, old, NULL);
    }
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_NAMES; i++) {
        const volatile struct entry *old = &SAVED.table.tasks[i].entry;
        if (old->traits && !is_old(&TABLE.tasks[i].entry))
            put_end(KERNEL_TASK_END, old->id, old, &SAVED.notes[i]);
    }
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_NAMES; i++) {
        const volatile struct task *task = &TABLE.tasks[i];
        if (task->entry.traits)
            put_priorities(is_old(&task->entry) ? &SAVED.table.tasks[i] : NULL, task);
    }
}

LOCAL void after_start(void)
{
    if (!SAVED.table.flags || !is_recording())
        return;
    if (!is_empty())
        put_changes();
    /* If the ring filled up, the snapshot has the names of the ends that did not fit. */
    SAVED.table.flags = is_recording() ? 0U : SAVED.table.flags | TABLE_STALE;
}

/* A system that hangs makes no events, so only this one shows for how long. It is not worth
 * marking a ring as full. */
LOCAL void before_stop(void)
{
    if (is_recording() && !is_empty() &&
        (!(RING.flags & FLAG_STOP_WHEN_FULL) || RING.end - RING.head >= 2U * SLOT_BYTES))
        put_kernel(KERNEL_STOP, 0U, 0U, 0U);
}

LOCAL void switch_slowly(uint32_t id);
LOCAL void send_table(struct saver *saver);

LOCAL void set_up_table(void)
{
    prepare_names();
    if (!(LIVE.flags & LIVE_LINKED) || RING.link.kernel != &TABLES) {
        TABLES.context = *context_callback();
        SAVED.table.flags = 0U;
    } else if (!(SAVED.table.flags & TABLE_NOTES) && !(LIVE.flags & LIVE_SAVING)) {
        add_notes(); /* to the table that ram_trace_recover() kept */
    }
    clear_words(&TABLE, WORDS(struct table));
    TABLE.flags = TABLE_VALID;
    TABLE.layout = TABLE_LAYOUT;
    INDEX.task_hash.multiplier = MULTIPLIER_STEP;
    INDEX.object_hash.multiplier = MULTIPLIER_STEP;
    TABLES.task_switch = switch_slowly;
    TABLES.after_start = after_start;
    TABLES.before_stop = before_stop;
    TABLES.send_table = send_table;
    TABLES.address = (uint32_t)(uintptr_t)&TABLES;
    TABLES.ring_at = (uint32_t)((uintptr_t)&RING - (uintptr_t)&TABLES);
    TABLES.link_at = (uint32_t)((uintptr_t)&RING.link - (uintptr_t)&TABLES);
    TABLES.magic = KERNEL_MAGIC;
    RING.link.kernel = &TABLES;
    LIVE.flags |= LIVE_LINKED | LIVE_KERNEL;
    /* This table says nothing about a ring that is being sent, or that is yet to be recovered. */
    if ((LIVE.flags & (LIVE_READY | LIVE_SAVING)) != LIVE_READY) {
        keep_snapshot();
        SAVED.table.flags = SAVED.table.flags | TABLE_STALE;
    }
}

/* Prepares for a change of the table. The caller holds the lock. */
LOCAL void open_table(void)
{
    if (!(LIVE.flags & LIVE_KERNEL))
        set_up_table();
    if (LIVE.limit == LIMIT_STOPPED)
        ask_for_task();
    poll_context();
}

/* Follows the event of a change, and precedes the change itself. */
LOCAL void allow_change(int stored)
{
    if (stored)
        end_event();
    else
        keep_snapshot();
}

/* ---- The kernel: its events ----
 *
 * Each frequent call has a quick way, for when the ring has room and one look at the index is
 * enough, and otherwise ends in a slow function that releases the lock. */

#define SLOW LOCAL __attribute__((noinline))

/* After a call, this lets the quick way return with its pop, which saves an instruction. */
#define NO_TAIL_CALL() __asm__ volatile("")

/* The place of an event that is stored the quick way. */
struct room {
    uintptr_t head; /* after the event */
    volatile RamTraceEvent_t *end;
};

INLINE int find_room(struct room *room, uint32_t slots)
{
    room->head = RING.head + slots * SLOT_BYTES;
    room->end = slot_at(room->head);
    PIN(room->end);
    return (uintptr_t)room->end <= LIVE.limit;
}

/* If the processor is halted before the head has moved, a reader skips the first slot as the
 * oldest, and the others as continuations. So a word must not be written later than its value. */
INLINE void fill_slot(volatile RamTraceEvent_t *slot, uint32_t value, uint32_t word)
{
#ifdef __thumb2__
    __asm__ volatile("strd %1, %2, %0" : "=m"(*slot) : "r"(value), "r"(word));
#else
    slot->word = word;
    slot->value = value;
#endif
}

INLINE void close_room(const struct room *room, uint32_t slots)
{
    RING.head = room->head;
    RING.continuations = RING.continuations + (slots - 1U);
}

/* Does what put_long() does. */
INLINE void fill_room(const struct room *room, uint32_t kind, uint32_t a, uint32_t b, uint32_t bits,
                      uint32_t c)
{
    uint32_t slots = bits & MORE ? 3U : 2U;
    volatile RamTraceEvent_t *first = room->end - slots;
    fill_slot(first, now(), special_word(kind, a >> 8));
    fill_slot(first + 1, b, SPECIAL | bits | (a & 0xFFU));
    if (bits & MORE)
        fill_slot(first + 2, c, SPECIAL);
    close_room(room, slots);
}

/* Returns the task's entry if it is in its own bucket. */
INLINE volatile struct task *glance_at_task(uint32_t id)
{
    volatile struct entry *entry =
        INDEX.tasks[bucket_of(id, INDEX.task_hash.multiplier, TASK_BITS)];
    return entry && entry->id == id ? (volatile struct task *)entry : NULL;
}

INLINE volatile struct object *glance_at_object(uint32_t id)
{
    volatile struct entry *entry =
        INDEX.objects[bucket_of(id, INDEX.object_hash.multiplier, OBJECT_BITS)];
    return entry && entry->id == id ? (volatile struct object *)entry : NULL;
}

/* Records an event that does not change the table. */
INLINE void record_kernel(uint32_t type, uint32_t a, uint32_t b)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return;
    struct room room;
    uint32_t state = lock();
    if (RARELY(!find_room(&room, 2U))) {
        unlock(state);
        record_long(KIND_KERNEL, a, b, type, 0U);
        return;
    }
    fill_room(&room, KIND_KERNEL, a, b, type, 0U);
    unlock(state);
}

SLOW void switch_quickly(uint32_t id)
{
    struct room room;
    uint32_t state = lock();
    uint32_t old = LIVE.task;
    volatile struct task *task = glance_at_task(id);
    if (RARELY(!task || old == id || !find_room(&room, 2U))) {
        unlock(state);
        switch_slowly(id);
        NO_TAIL_CALL();
        return;
    }
    task->state = STATE_READY;
    INDEX.awaited = (uint32_t)(uintptr_t)task; /* as good as 0, and already in a register */
    LIVE.task = id;
    RING.task = id;
    fill_room(&room, KIND_SWITCH, old, id, 0U, 0U);
    unlock(state);
}

LOCAL void switch_slowly(uint32_t id)
{
    uint32_t state = lock();
    volatile struct task *task = find_task(id);
    int same = id == LIVE.task;
    int was_recording = is_recording();
    switch_to(id);
    if (same && has_ended(id) && (task || has_name(id))) { /* a new task has its id */
        allow_change(put_long(KIND_SWITCH, id, id, 0U, 0U));
        same = 0;
    }
    if (!same) {
        INDEX.has_ended = 0U;
        INDEX.awaited = 0U;
        TABLES.task_switch = switch_quickly; /* which leaves out this, and note_scheduling() */
    }
    if (task && task->state != STATE_READY) {
        if (same && task->state) /* No switch event shows that the wait is over. */
            allow_change(put_kernel(KERNEL_READY, 0U, id, 0U));
        else if (!was_recording || RING.task != id)
            keep_snapshot();
        task->state = STATE_READY;
    }
    unlock(state);
}

/* `operand` is the task, or for a wait the object. Kernels report a wait for an object, and then
 * the delay of its timeout or the task's suspension, which must not hide that object. */
INLINE void change_state(volatile struct task *task, uint32_t operand, uint32_t new_state)
{
    if (new_state == STATE_WAITING && operand) {
        task->object = operand;
        INDEX.awaited = operand;
    } else if (new_state == STATE_WAITING && task->state != STATE_WAITING) {
        task->object = 0U;
    } else if (new_state == STATE_SUSPENDED && operand == LIVE.task &&
               task->state == STATE_WAITING && task->object) {
        return;
    }
    task->state = new_state;
}

SLOW void set_state_slowly(uint32_t operand, uint32_t new_state, uint32_t state)
{
    open_table();
    allow_change(put_kernel(new_state * KERNEL_READY, 0U, operand, 0U));
    uint32_t id = new_state == STATE_WAITING ? LIVE.task : operand;
    /* Some kernels suspend a task after they have reported its end. */
    int known = new_state != STATE_SUSPENDED || id == LIVE.task || has_name(id);
    volatile struct task *task = known ? need_task(id) : find_task(id);
    TABLE.has_states = 1U;
    if (task)
        change_state(task, operand, new_state);
    unlock(state);
}

INLINE void set_state(uint32_t operand, uint32_t new_state)
{
    struct room room;
    uint32_t state = lock();
    volatile struct task *task = glance_at_task(new_state == STATE_WAITING ? LIVE.task : operand);
    if (RARELY(!task || !find_room(&room, 2U))) {
        set_state_slowly(operand, new_state, state);
        NO_TAIL_CALL();
        return;
    }
    change_state(task, operand, new_state);
    TABLE.has_states = new_state;
    fill_room(&room, KIND_KERNEL, 0U, operand, new_state * KERNEL_READY, 0U);
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_task_ready(uint32_t id)
{
    set_state(id, STATE_READY);
}

RAM_TRACE_QUIET void ram_trace_task_wait(uint32_t object)
{
    set_state(object, STATE_WAITING);
}

RAM_TRACE_QUIET void ram_trace_task_suspend(uint32_t id)
{
    set_state(id, STATE_SUSPENDED);
}

INLINE uint32_t priority_of(const volatile struct task *task, uint32_t type)
{
    return type == KERNEL_PRIORITY ? task->priority : task->inherited;
}

/* A task runs at its own priority, unless another has been lent to it. */
INLINE void change_priority(volatile struct task *task, uint32_t type, uint32_t old,
                            uint32_t priority)
{
    if (type == KERNEL_PRIORITY)
        task->priority = priority;
    if (type == KERNEL_INHERIT || task->inherited == old)
        task->inherited = priority;
}

SLOW void set_priority_slowly(uint32_t id, uint32_t priority, uint32_t type, uint32_t state)
{
    open_table();
    volatile struct task *task = find_task(id);
    uint32_t old = task ? priority_of(task, type) : NO_PRIORITY;
    if (priority != old) {
        allow_change(put_kernel(type, id, priority, old));
        task = need_task(id);
        if (task)
            change_priority(task, type, old, priority);
    }
    unlock(state);
}

INLINE void set_priority(uint32_t id, uint32_t priority, uint32_t type)
{
    struct room room;
    uint32_t state = lock();
    volatile struct task *task = glance_at_task(id);
    if (RARELY(!task || !find_room(&room, 3U))) {
        set_priority_slowly(id, priority, type, state);
        NO_TAIL_CALL();
        return;
    }
    uint32_t old = priority_of(task, type);
    if (priority != old) {
        change_priority(task, type, old, priority);
        fill_room(&room, KIND_KERNEL, id, priority, type, old);
    }
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_task_priority(uint32_t id, int32_t priority)
{
    set_priority(id, (uint32_t)priority, KERNEL_PRIORITY);
}

RAM_TRACE_QUIET void ram_trace_task_inherit(uint32_t id, int32_t priority)
{
    set_priority(id, (uint32_t)priority, KERNEL_INHERIT);
}

RAM_TRACE_QUIET void ram_trace_task_role(uint32_t id, RamTraceRole_t role)
{
    uint32_t state = lock();
    open_table();
    volatile struct task *task = need_task(id);
    if (task)
        task->entry.traits = (task->entry.traits & ~0xFFU) | (uint8_t)role;
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_task_stack(uint32_t id, const void *lowest, uint32_t size,
                                          uint8_t fill)
{
    size = lowest ? size : 0U;
    uint32_t filled = first_filled((const volatile uint8_t *)lowest, size, fill);
    uint32_t state = lock();
    open_table();
    volatile struct task *task = need_task(id);
    if (task) {
        task->stack_low = (uint32_t)(uintptr_t)lowest;
        task->stack_high = (uint32_t)((uint64_t)(uintptr_t)lowest >> 32);
        task->stack_size = size;
        task->entry.traits = (task->entry.traits & ~0xFFFF00U) |
                             (uint32_t)fill << TRAIT_FILL_SHIFT | filled << TRAIT_FILLED_SHIFT;
    }
    unlock(state);
}

/* The last name takes the place of the one that is removed. */
LOCAL void remove_task_name(uint32_t id)
{
    uint32_t at = find_name(0U, id);
    if (at == RING.name_count)
        return;
    if (LAST_NAME.kind & NAME_REFUSED)
        TABLE.flags = TABLE.flags | TABLE_NO_TASK;
    LAST_NAME.kind = LAST_NAME.kind & (NAME_ISR | NAME_CHANGED);
    uint32_t last = RING.name_count - 1U;
    for (uint32_t i = 0U; i < sizeof(struct name); i++)
        ((volatile uint8_t *)&RING.names[at])[i] = ((volatile uint8_t *)&RING.names[last])[i];
    RING.name_count = (uint8_t)last;
}

RAM_TRACE_QUIET void ram_trace_task_end(uint32_t id)
{
    uint32_t state = lock();
    volatile struct task *task = find_task(id);
    uint32_t stack_used = task ? measure_stack(task, &state) : NOT_MEASURED;
    open_table();
    task = find_task(id);

    volatile struct task unlisted;
    clear_words(&unlisted, WORDS(unlisted));
    unlisted.entry.id = id;
    unlisted.entry.traits = TRAIT_USED;
    unlisted.priority = NO_PRIORITY;
    unlisted.inherited = NO_PRIORITY;
    volatile struct entry *entry = task ? &task->entry : &unlisted.entry;
    volatile struct notes notes;
    note_task(&notes, entry);
    notes.stack_used = stack_used;
    allow_change(put_end(KERNEL_TASK_END, id, entry, &notes));

    for (uint32_t i = 0U; i < RAM_TRACE_MAX_NAMES; i++) {
        entry = &TABLE.tasks[i].entry;
        if (!entry->traits || entry->id != id)
            continue;
        if (is_old(entry) && !(SAVED.table.flags & TABLE_MEASURED))
            SAVED.notes[i].stack_used = stack_used;
        if (is_old(entry) && !SAVED.notes[i].name[0])
            SAVED.notes[i].name[0] = NEVER_NAMED;
        remove_entry(&task_shelf, entry);
    }
    remove_task_name(id);
    if (id == LIVE.task) {
        INDEX.has_ended = 1U;
        INDEX.ended = id;
        TABLES.task_switch = switch_slowly;
    }
    unlock(state);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_object_name(uint32_t object, RamTraceObjectKind_t kind,
                                                       const char *name)
{
    if ((uint32_t)kind > RAM_TRACE_EVENT)
        return RAM_TRACE_ERROR_ARGUMENT;
    uint32_t state = lock();
    open_table();
    if (!object) {
        TABLE.flags = TABLE.flags | TABLE_OBJECT_0;
        unlock(state);
        return RAM_TRACE_ERROR_ARGUMENT;
    }
    volatile struct object *found = find_object(object);
    if (!found && (found = (volatile struct object *)add_entry(&object_shelf, object)) != NULL)
        found->latest = OBJECT_UNTOUCHED;
    if (found && kind != RAM_TRACE_SAME_KIND)
        found->entry.traits = (found->entry.traits & ~0xFFU) | (uint32_t)kind;
    if (found && name)
        pack_name(found->name, name);
    unlock(state);
    return found ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL;
}

RAM_TRACE_QUIET void ram_trace_object_capacity(uint32_t object, uint32_t capacity)
{
    uint32_t state = lock();
    volatile struct object *found = find_object(object);
    if (found) {
        found->capacity = capacity;
        found->entry.traits = found->entry.traits | TRAIT_CAPACITY;
    }
    unlock(state);
}

INLINE void change_level(volatile struct object *object, uint32_t level, uint32_t type)
{
    object->level = level;
    if (type == KERNEL_TAKE)
        object->taker = LIVE.task;
    object->latest = type == KERNEL_TAKE ? LIVE.isr_depth : OBJECT_GIVEN;
}

SLOW void set_level_slowly(uint32_t id, uint32_t level, uint32_t type, uint32_t state)
{
    open_table();
    allow_change(put_kernel(type, id, level, 0U));
    volatile struct object *object = find_object(id);
    if (object)
        change_level(object, level, type);
    /* If a task gets what it was about to wait for, it does not wait after all. */
    volatile struct task *task = LIVE.isr_depth || !id ? NULL : find_task(LIVE.task);
    if (task && task->state == STATE_WAITING && task->object == id)
        task->state = STATE_READY;
    if (!LIVE.isr_depth && id == INDEX.awaited)
        INDEX.awaited = 0U;
    unlock(state);
}

INLINE void set_level(uint32_t id, uint32_t level, uint32_t type)
{
    struct room room;
    uint32_t state = lock();
    volatile struct object *object = glance_at_object(id);
    if (RARELY((!object && INDEX.object_hash.collisions) || id == INDEX.awaited ||
               !find_room(&room, 2U))) {
        set_level_slowly(id, level, type, state);
        NO_TAIL_CALL();
        return;
    }
    if (object)
        change_level(object, level, type);
    fill_room(&room, KIND_KERNEL, id, level, type, 0U);
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_object_take(uint32_t object, uint32_t level)
{
    set_level(object, level, KERNEL_TAKE);
}

RAM_TRACE_QUIET void ram_trace_object_give(uint32_t object, uint32_t level)
{
    set_level(object, level, KERNEL_GIVE);
}

RAM_TRACE_QUIET void ram_trace_object_full(uint32_t object)
{
    record_kernel(KERNEL_FULL, 0U, object);
}

RAM_TRACE_QUIET void ram_trace_object_end(uint32_t object)
{
    uint32_t state = lock();
    open_table();
    volatile struct entry *entry = *find_bucket(&object_shelf, object);
    allow_change(put_end(KERNEL_OBJECT_END, object, entry, NULL));
    if (entry)
        remove_entry(&object_shelf, entry);
    unlock(state);
}

/* A return address is stored like the address of a function that is left. */
INLINE uint32_t return_word(const void *address)
{
#if RAM_TRACE_RELATIVE
    return address ? function_word((uintptr_t)address, 0U) : 0U;
#else
    return (uint32_t)(uintptr_t)address; /* the reader clears bit 0 */
#endif
}

SLOW void put_alloc_slowly(uint32_t address, uint32_t size, uint32_t caller, uint32_t site)
{
    uint32_t state = lock();
    poll_context();
    if (begin_event(special_word(KIND_ALLOC, site >> 8), 3U)) {
        put_continuation(address, (caller & 0xFFU) << 16 | MORE | (site & 0xFFU));
        put_continuation(size, caller >> 8);
        end_event();
    }
    unlock(state);
}

/* It is never inline, so that it has a return address of its own. */
RAM_TRACE_QUIET __attribute__((noinline)) void ram_trace_alloc_from(uint32_t address, uint32_t size,
                                                                    const void *caller)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return;
    uint32_t site = return_word(__builtin_return_address(0));
    uint32_t from = return_word(caller);
    struct room room;
    uint32_t state = lock();
    if (RARELY(!find_room(&room, 3U))) {
        unlock(state);
        put_alloc_slowly(address, size, from, site);
        return;
    }
    fill_slot(room.end - 3, now(), special_word(KIND_ALLOC, site >> 8));
    fill_slot(room.end - 2, address, SPECIAL | (from & 0xFFU) << 16 | MORE | (site & 0xFFU));
    fill_slot(room.end - 1, size, SPECIAL | from >> 8);
    close_room(&room, 3U);
    unlock(state);
}

RAM_TRACE_QUIET void ram_trace_free(uint32_t address)
{
    record_kernel(KERNEL_FREE, 0U, address);
}

RAM_TRACE_QUIET void ram_trace_clock(uint32_t count, uint32_t frequency)
{
    record_kernel(KERNEL_CLOCK, count, frequency);
}

/* ---- Saving ---- */

/* A block is built at the end of the line buffer, and is then encoded in place as Base64 from the
 * front of the buffer. */
#define LINE_BYTES 127U
#define BLOCK_BYTES 81U
#define BLOCK_AT (LINE_BYTES - BLOCK_BYTES)
#define BLOCK_LIMIT (LINE_BYTES - 4U) /* leaves room for the CRC */
#define SLOT_MAX_BYTES 10U            /* two numbers of five bytes */

struct saver {
    RamTraceWrite_t write;
    void *context;
    uint32_t id;
    uint32_t number;
    uint32_t stream_crc;
    /* The position of an iteration over the ring, from its oldest event. */
    uint32_t events; /* passed so far */
    uintptr_t place;
    uint32_t slots_left;
    uint32_t high;
    uint32_t low;
    uint32_t task;
    uint16_t isr;
    uint8_t binary;
    uint8_t at;
    RamTraceResult_t result;
    uint8_t line[LINE_BYTES];
};

INLINE int is_continuation(uint32_t word)
{
    return word >> 24 == SPECIAL >> 24;
}

INLINE uint32_t kind_of(uint32_t word)
{
    return word >= SPECIAL ? word >> 24 & 15U : 16U;
}

INLINE uint32_t capacity(void)
{
    return (uint32_t)((RING.end - RING.start) / SLOT_BYTES);
}

INLINE uint32_t head_index(void)
{
    return (uint32_t)((RING.head - RING.start) / SLOT_BYTES);
}

INLINE uint32_t laps(void)
{
    return (RING.half_laps + (RING.head != RING.end)) / 2U;
}

INLINE uint32_t timestamp_mask(void)
{
    return UINT32_MAX >> (32U - RING.bits);
}

INLINE uintptr_t place_after(uintptr_t place)
{
    return place + SLOT_BYTES == RING.end ? RING.start : place + SLOT_BYTES;
}

INLINE void step(struct saver *saver)
{
    saver->place = place_after(saver->place);
    saver->slots_left--;
}

LOCAL void rewind_walk(struct saver *saver)
{
    saver->place = laps() && RING.head != RING.end ? RING.head : RING.start;
    saver->slots_left = laps() ? capacity() : head_index();
    if (saver->slots_left == capacity() && (RING.flags & FLAG_RUNNING) &&
        !(RING.flags & FLAG_STOP_WHEN_FULL))
        step(saver);
    while (saver->slots_left && is_continuation(slot_at(saver->place)->word))
        step(saver);
    saver->events = 0U;
    saver->high = 0U;
    saver->low = saver->slots_left ? slot_at(saver->place)->value & timestamp_mask() : 0U;
}

/* Advances the iteration's clock to the current event, and returns the ticks that passed. */
INLINE uint32_t advance_clock(struct saver *saver)
{
    uint32_t ticks = (slot_at(saver->place)->value - saver->low) & timestamp_mask();
    saver->low += ticks;
    saver->high += saver->low < ticks;
    return ticks;
}

INLINE int is_whole_switch(const struct saver *saver, uint32_t word)
{
    return kind_of(word) == KIND_SWITCH && saver->slots_left > 1U;
}

INLINE int changes_isr(uint32_t word)
{
    return kind_of(word) >= KIND_ISR_ENTER && kind_of(word) <= KIND_RESUME;
}

/* A first pass over the ring finds what the first block must contain: the totals, and which task
 * and interrupt were running at the oldest event. */
LOCAL __attribute__((noinline)) void survey(struct saver *saver)
{
    int task_known = 0;
    int isr_known = 0;
    saver->task = RING.task;
    saver->isr = RING.isr;
    saver->id = RING.half_laps;
    for (; saver->slots_left; step(saver)) {
        uint32_t word = slot_at(saver->place)->word;
        saver->id = (saver->id ^ word ^ slot_at(saver->place)->value) * 0x9E3779B1U;
        saver->id ^= saver->id >> 15;
        if (is_continuation(word))
            continue;
        saver->events++;
        advance_clock(saver);
        if (is_whole_switch(saver, word) && !task_known++)
            saver->task = word << 8 | (slot_at(place_after(saver->place))->word & 0xFFU);
        if (changes_isr(word) && !isr_known++)
            saver->isr = (uint16_t)(word >> 12 & 0xFFFU);
    }
}

INLINE void put_byte(struct saver *saver, uint32_t byte)
{
    saver->line[saver->at++] = (uint8_t)byte;
}

LOCAL __attribute__((noinline)) void put_number(struct saver *saver, uint32_t number)
{
    for (; number >= 0x80U; number >>= 7)
        put_byte(saver, number | 0x80U);
    put_byte(saver, number);
}

INLINE uint8_t *put_decimal(uint8_t *out, uint32_t number)
{
    static const uint32_t powers[] = {1000000000U, 100000000U, 10000000U, 1000000U, 100000U,
                                      10000U,      1000U,      100U,      10U,      1U};
    const uint32_t *power = powers;
    while (*power > number && *power != 1U)
        power++;
    do {
        for (*out = '0'; number >= *power; number -= *power)
            ++*out;
        out++;
    } while (*power++ != 1U);
    return out;
}

LOCAL void begin_block(struct saver *saver, uint32_t type)
{
    saver->at = BLOCK_AT + 1U; /* after the length */
    put_byte(saver, FORMAT_VERSION << 4 | type);
    put_byte(saver, saver->id >> 8);
    put_byte(saver, saver->id >> 16);
    put_byte(saver, saver->id >> 24);
    put_number(saver, saver->number);
    put_number(saver, (uint32_t)RAM_TRACE_CORE << 8 | RING.flags);
    put_number(saver, RING.frequency);
}

INLINE uint8_t *put_line(struct saver *saver)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *out = saver->line;
    for (const char *prefix = "RTRACE:"; *prefix; prefix++)
        *(volatile uint8_t *)out++ = (uint8_t)*prefix; /* volatile, or this becomes a memcpy */
    out = put_decimal(out, saver->number);
    *out++ = ':';
    for (uint32_t at = BLOCK_AT; at < saver->at; at += 3U) {
        uint32_t group = (uint32_t)saver->line[at] << 16 | (uint32_t)saver->line[at + 1U] << 8 |
                         saver->line[at + 2U];
        for (uint32_t shift = 24U; shift;) {
            shift -= 6U;
            *out++ = (uint8_t)digits[group >> shift & 63U];
        }
    }
    *out++ = '\n';
    return out;
}

LOCAL __attribute__((noinline)) void seal_block(struct saver *saver)
{
    uint32_t crc = 0U;
    saver->line[BLOCK_AT] = (uint8_t)(saver->at + 4U - BLOCK_AT);
    for (uint32_t at = BLOCK_AT; at < saver->at; at++) {
        crc = crc_byte(crc, saver->line[at]);
        saver->stream_crc = crc_byte(saver->stream_crc, saver->line[at]);
    }
    for (uint32_t shift = 0U; shift < 32U; shift += 8U)
        put_byte(saver, crc >> shift);
    for (uint32_t at = saver->at; at < LINE_BYTES; at++)
        *(volatile uint8_t *)&saver->line[at] = 0U; /* Base64 reads up to two of these */
}

LOCAL __attribute__((noinline)) void end_block(struct saver *saver)
{
    seal_block(saver);
    uint8_t *begin = saver->line;
    uint8_t *end = saver->line + saver->at;
    if (saver->binary) {
        begin += BLOCK_AT - 2U;
        begin[0] = 0xB7U;
        begin[1] = 'R';
    } else {
        end = put_line(saver);
    }
    if (saver->result == RAM_TRACE_OK)
        saver->result = saver->write(saver->context, begin, (size_t)(end - begin));
    saver->number++;
}

/* The fill functions return before their block is written, which keeps the stack shallow. This one
 * takes the totals from a finished iteration, and rewinds it. */
LOCAL __attribute__((noinline)) void fill_info(struct saver *saver, uint32_t type)
{
    uint32_t events = saver->events;
    uint32_t last_low = saver->low;
    uint32_t last_high = saver->high;
    rewind_walk(saver);
    begin_block(saver, type);
    put_number(saver, RING.bits);
    put_number(saver, capacity());
    put_number(saver, laps());
    put_number(saver, head_index());
    put_number(saver, RING.continuations);
    put_number(saver, events);
    put_number(saver, RING.dropped);
    put_number(saver, saver->low);
    put_number(saver, last_low);
    put_number(saver, last_high);
    put_number(saver, saver->stream_crc);
}

LOCAL __attribute__((noinline)) void fill_image(struct saver *saver)
{
    begin_block(saver, BLOCK_IMAGE);
    put_number(saver, (uint32_t)ANCHOR);
    put_number(saver, (uint32_t)((uint64_t)ANCHOR >> 32));
    put_number(saver, build_id_length());
    for (uint32_t i = 0U; i < build_id_length(); i++)
        put_byte(saver, RAM_TRACE_BUILD_ID_NOTE()[BUILD_ID_AT + i]);
    put_number(saver, LAST_NAME.kind / NAME_REFUSED);
}

/* Returns the first name that did not fit. */
LOCAL __attribute__((noinline)) uint32_t fill_names(struct saver *saver, uint32_t next)
{
    begin_block(saver, BLOCK_NAMES);
    for (; next < RING.name_count && saver->at + 7U + RAM_TRACE_NAME_LENGTH <= BLOCK_LIMIT;
         next++) {
        const volatile struct name *name = &RING.names[next];
        put_byte(saver, name->kind & (NAME_ISR | NAME_CHANGED));
        put_number(saver, name->id);
        for (uint32_t i = 0U; i < RAM_TRACE_NAME_LENGTH && name->text[i]; i++)
            put_byte(saver, (uint8_t)name->text[i]);
        put_byte(saver, 0U);
    }
    return next;
}

LOCAL void send_snapshot(struct saver *saver)
{
    for (uint32_t next = 0U; next < WORDS(struct snapshot);) {
        begin_block(saver, BLOCK_TABLE);
        put_number(saver, next);
        do
            put_number(saver, ((const volatile uint32_t *)&RING.link.kernel->saved)[next]);
        while (++next < WORDS(struct snapshot) && saver->at + 5U <= BLOCK_LIMIT);
        end_block(saver);
    }
}

LOCAL void send_table(struct saver *saver)
{
    complete_snapshot();
    send_snapshot(saver);
}

LOCAL __attribute__((noinline)) void begin_events(struct saver *saver)
{
    advance_clock(saver);
    begin_block(saver, BLOCK_EVENTS);
    put_number(saver, saver->events);
    put_number(saver, saver->low);
    put_number(saver, saver->high);
    put_number(saver, saver->task);
    put_number(saver, saver->isr);
}

/* An event is never split between blocks. */
LOCAL __attribute__((noinline)) void fill_events(struct saver *saver)
{
    for (uint32_t previous = 0U; saver->slots_left; step(saver)) {
        uint32_t word = slot_at(saver->place)->word;
        uint32_t slots = word < SPECIAL || is_continuation(word) ? 1U : 3U;
        if (saver->at + slots * SLOT_MAX_BYTES > BLOCK_LIMIT)
            break;
        put_number(saver, word ^ previous);
        previous = word < SPECIAL ? word : previous;
        if (is_continuation(word)) {
            put_number(saver, slot_at(saver->place)->value);
            continue;
        }
        put_number(saver, advance_clock(saver));
        saver->events++;
        if (is_whole_switch(saver, word))
            saver->task = slot_at(place_after(saver->place))->value;
        if (changes_isr(word))
            saver->isr = (uint16_t)(word & 0xFFFU);
    }
    /* Only memory that something else has overwritten can have a continuation here. */
    while (saver->slots_left && is_continuation(slot_at(saver->place)->word))
        step(saver);
}

/* The description is sent before the events and again after them, so that the dump survives the
 * loss of any one line. */
LOCAL __attribute__((noinline)) void send_description(struct saver *saver)
{
    fill_image(saver);
    end_block(saver);
    for (uint32_t next = 0U; next < RING.name_count;) {
        next = fill_names(saver, next);
        end_block(saver);
    }
    if (LIVE.flags & LIVE_KERNEL)
        RING.link.kernel->send_table(saver);
    else if (RAM_TRACE_NOINIT && (LIVE.flags & LIVE_LINKED))
        send_snapshot(saver);
}

/* Inline, so that it and its caller share one frame. */
INLINE RamTraceResult_t send_ring(RamTraceWrite_t write, void *context, RamTraceEncoding_t encoding)
{
    struct saver saver;
    saver.write = write;
    saver.context = context;
    saver.binary = encoding == RAM_TRACE_BINARY;
    saver.result = RAM_TRACE_OK;
    saver.number = 0U;
    saver.stream_crc = 0U;
    rewind_walk(&saver);
    survey(&saver);
    fill_info(&saver, BLOCK_INFO);
    end_block(&saver);
    send_description(&saver);
    while (saver.slots_left && saver.result == RAM_TRACE_OK) {
        begin_events(&saver);
        fill_events(&saver);
        end_block(&saver);
    }
    send_description(&saver);
    fill_info(&saver, BLOCK_END);
    end_block(&saver);
    return saver.result;
}

/* Keeps other tasks from starting or emptying the ring during a dump. */
LOCAL RamTraceResult_t begin_save(void)
{
    uint32_t state = lock();
    RamTraceResult_t result = check_idle();
    if (result == RAM_TRACE_OK)
        LIVE.flags |= LIVE_SAVING;
    unlock(state);
    return result;
}

LOCAL RamTraceResult_t end_save(RamTraceResult_t result)
{
    uint32_t state = lock();
    LIVE.flags &= (uint8_t)~LIVE_SAVING;
    unlock(state);
    return result;
}

LOCAL RamTraceResult_t export_as(RamTraceWrite_t write, void *context, RamTraceEncoding_t encoding)
{
    RamTraceResult_t result = write ? begin_save() : RAM_TRACE_ERROR_ARGUMENT;
    return result == RAM_TRACE_OK ? end_save(send_ring(write, context, encoding)) : result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_export(RamTraceWrite_t write, void *context)
{
    return export_as(write, context, RAM_TRACE_TEXT);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_export_binary(RamTraceWrite_t write, void *context)
{
    return export_as(write, context, RAM_TRACE_BINARY);
}

/* ---- Replies: lines of text for the benchmark and the commands ---- */

struct reply {
    uint32_t length;
    uint8_t text[LINE_BYTES];
};

LOCAL void say(struct reply *reply, const char *text)
{
    while (*text && reply->length < LINE_BYTES - 1U)
        reply->text[reply->length++] = (uint8_t)*text++;
}

LOCAL void say_number(struct reply *reply, const char *label, uint32_t number)
{
    uint8_t digits[11];
    *put_decimal(digits, number) = 0U;
    say(reply, label);
    say(reply, (const char *)digits);
}

LOCAL RamTraceResult_t send_reply(struct reply *reply, RamTraceWrite_t write, void *context)
{
    size_t length = reply->length;
    reply->text[length] = '\n';
    reply->length = 0U;
    return write ? write(context, reply->text, length + 1U) : RAM_TRACE_OK;
}

/* ---- The benchmark ---- */

#define BENCH_CALLS 256U
#define BENCH_BATCH 16U /* short enough that a 16-bit timestamp wraps at most once */
#define BENCH_TRIALS 7U

LOCAL __attribute__((noinline)) void plain_call(void)
{
    __asm__ volatile("" ::: "memory");
}

/* This is what the compiler generates for plain_call() under -finstrument-functions. */
LOCAL __attribute__((noinline)) void traced_call(void)
{
    void (*volatile self)(void) = traced_call;
    __cyg_profile_func_enter((void *)(uintptr_t)self, __builtin_return_address(0));
    __asm__ volatile("" ::: "memory");
    __cyg_profile_func_exit((void *)(uintptr_t)self, __builtin_return_address(0));
}

/* Returns the ticks that BENCH_CALLS calls take. It uses the fastest trial, which is the one that
 * interrupts disturbed least. */
LOCAL __attribute__((noinline)) uint32_t time_calls(void (*volatile call)(void))
{
    uint32_t fastest = UINT32_MAX;
    for (uint32_t trial = 0U; trial < BENCH_TRIALS; trial++) {
        uint32_t ticks = 0U;
        for (uint32_t done = 0U; done < BENCH_CALLS; done += BENCH_BATCH) {
            uint32_t before = now();
            for (uint32_t i = 0U; i < BENCH_BATCH; i++)
                call();
            ticks += (now() - before) & timestamp_mask();
        }
        fastest = ticks < fastest ? ticks : fastest;
    }
    return fastest;
}

LOCAL void say_per_call(struct reply *reply, const char *label, uint32_t ticks)
{
    uint32_t hundredths = ticks % BENCH_CALLS * 100U / BENCH_CALLS;
    say_number(reply, label, ticks / BENCH_CALLS);
    say_number(reply, hundredths < 10U ? ".0" : ".", hundredths);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_bench(RamTraceWrite_t write, void *context)
{
    RamTraceResult_t result = write ? check_idle() : RAM_TRACE_ERROR_ARGUMENT;
    if (result != RAM_TRACE_OK)
        return result;
    ram_trace_reset();
    uint32_t plain = time_calls(plain_call);
    uint32_t stopped = time_calls(traced_call);
    uint32_t mode = RING.flags & FLAG_STOP_WHEN_FULL;
    set_flags(0U, mode);
    ram_trace_start(1U);
    uint32_t active = time_calls(traced_call);
    ram_trace_reset();
    set_flags(mode, 0U);

    struct reply reply;
    reply.length = 0U;
    say_per_call(&reply, "RTRACE:BENCH plain_cycles_per_call=", plain);
    say_per_call(&reply, " stopped_cycles_per_call=", stopped);
    say_per_call(&reply, " active_cycles_per_call=", active);
    result = send_reply(&reply, write, context);
    say_per_call(&reply, "RTRACE:BENCH capture_cycles_per_event=",
                 active > stopped ? (active - stopped) / 2U : 0U);
    say_number(&reply, " iterations=", BENCH_CALLS);
    say_number(&reply, " trials=", BENCH_TRIALS);
    say_number(&reply, " clock_hz=", RING.frequency);
    return result == RAM_TRACE_OK ? send_reply(&reply, write, context) : result;
}

/* ---- The service and its commands ---- */

LOCAL int same_text(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Returns the slot of the sink with this name, or else the first free slot, or else NULL. */
LOCAL const RamTraceSink_t **find_sink(const char *name)
{
    for (uint32_t i = 0U; i < RAM_TRACE_MAX_SINKS; i++)
        if (!ram_trace_sinks[i] || same_text(ram_trace_sinks[i]->name, name))
            return &ram_trace_sinks[i];
    return NULL;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_init(const RamTraceConfig_t *config)
{
    RamTraceResult_t result = ram_trace_init(config);
    for (uint32_t i = 0U; result == RAM_TRACE_OK && i < RAM_TRACE_MAX_SINKS; i++)
        /* Volatile avoids a memset. */
        *(const RamTraceSink_t *volatile *)&ram_trace_sinks[i] = NULL;
    return result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_register_sink(const RamTraceSink_t *sink)
{
    if (!sink || !sink->name || !sink->name[0] || !sink->write)
        return RAM_TRACE_ERROR_ARGUMENT;
    const RamTraceSink_t **slot = find_sink(sink->name);
    if (!slot)
        return RAM_TRACE_ERROR_FULL;
    if (*slot && *slot != sink)
        return RAM_TRACE_ERROR_ARGUMENT;
    *slot = sink;
    return RAM_TRACE_OK;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_start(uint32_t reset)
{
    return ram_trace_start(reset);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_stop(void)
{
    return ram_trace_stop();
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_save_as(const char *name, const char *target,
                                                           RamTraceEncoding_t encoding)
{
    if (!name)
        return RAM_TRACE_ERROR_ARGUMENT;
    const RamTraceSink_t **slot = find_sink(name);
    const RamTraceSink_t *sink = slot ? *slot : NULL;
    RamTraceResult_t result = sink ? begin_save() : RAM_TRACE_ERROR_NOT_FOUND;
    if (result != RAM_TRACE_OK)
        return result;
    if (sink->begin)
        result = sink->begin(sink->context, target);
    if (result == RAM_TRACE_OK) {
        result = send_ring(sink->write, sink->context, encoding);
        RamTraceResult_t ended = sink->end ? sink->end(sink->context, result) : RAM_TRACE_OK;
        result = result == RAM_TRACE_OK ? ended : result;
    }
    return end_save(result);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_save(const char *name)
{
    return ram_trace_service_save_as(name, NULL, RAM_TRACE_TEXT);
}

LOCAL void say_status(struct reply *reply)
{
    say(reply, RING.flags & FLAG_FROZEN ? "frozen"
               : RING.flags & FLAG_FULL ? "full"
               : is_recording()         ? "running"
                                        : "stopped");
    say(reply, RING.flags & FLAG_STOP_WHEN_FULL ? " mode=stop-when-full" : " mode=wrap");
    say_number(reply, " used=", laps() ? capacity() : head_index());
    say_number(reply, " capacity=", capacity());
    say_number(reply, " wraps=", laps());
    say_number(reply, " dropped=", RING.dropped);
}

LOCAL const char *explain(RamTraceResult_t result)
{
    if (result == RAM_TRACE_OK)
        return "ok";
    if (result == RAM_TRACE_ERROR_ARGUMENT)
        return "error: use status|start|stop|reset|sinks|bench|save[-binary] SINK [TARGET]";
    if (result == RAM_TRACE_ERROR_STATE)
        return "error: not initialised";
    if (result == RAM_TRACE_ERROR_BUSY)
        return "error: busy; run 'trace stop' first";
    if (result == RAM_TRACE_ERROR_NOT_FOUND)
        return "error: no such sink; see 'trace sinks'";
    return "error: the sink failed; the ring is kept, so try again";
}

/* This is not inline, so that its buffer is not on the stack during a dump. */
LOCAL __attribute__((noinline)) RamTraceResult_t answer(const char *verb, RamTraceResult_t result,
                                                        RamTraceWrite_t write, void *context)
{
    struct reply reply;
    reply.length = 0U;
    say(&reply, "trace: ");
    if (result == RAM_TRACE_OK && same_text(verb, "status")) {
        say_status(&reply);
    } else if (result == RAM_TRACE_OK && same_text(verb, "sinks")) {
        say(&reply, "sinks:");
        for (uint32_t i = 0U; i < RAM_TRACE_MAX_SINKS && ram_trace_sinks[i]; i++) {
            say(&reply, " ");
            say(&reply, ram_trace_sinks[i]->name);
        }
    } else {
        say(&reply, explain(result));
    }
    RamTraceResult_t sent = send_reply(&reply, write, context);
    return result == RAM_TRACE_OK ? sent : result;
}

#undef ram_trace_command_execute
RAM_TRACE_QUIET RamTraceResult_t ram_trace_command_execute(int argc, const char *const *argv,
                                                           RamTraceWrite_t write, void *context)
{
    if (argc > 0 && argv && argv[0] && same_text(argv[0], "trace")) {
        argc--;
        argv++;
    }
    const char *verb = argc > 0 && argv && argv[0] ? argv[0] : "";
    RamTraceResult_t result = RAM_TRACE_ERROR_ARGUMENT;
    if (argv && (argc == 2 || argc == 3) &&
        (same_text(verb, "save") || same_text(verb, "save-binary")))
        result =
            ram_trace_service_save_as(argv[1], argc == 3 ? argv[2] : NULL,
                                      same_text(verb, "save") ? RAM_TRACE_TEXT : RAM_TRACE_BINARY);
    else if (argc != 1)
        verb = "";
    else if (same_text(verb, "status"))
        result = LIVE.flags & LIVE_READY ? RAM_TRACE_OK : RAM_TRACE_ERROR_STATE;
    else if (same_text(verb, "sinks"))
        result = RAM_TRACE_OK;
    else if (same_text(verb, "start"))
        result = ram_trace_start(1U);
    else if (same_text(verb, "stop"))
        result = ram_trace_stop();
    else if (same_text(verb, "reset"))
        result = ram_trace_reset();
    else if (same_text(verb, "bench"))
        result = ram_trace_bench(write, context);
    return answer(verb, result, write, context);
}

#endif
