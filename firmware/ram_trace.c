/* ram_trace.c: records function calls and other events into a ring buffer in RAM.
 * SPDX-License-Identifier: MIT
 *
 * The tracer is a single C file so that it is easy to copy into a project. Its sections are
 * settings, state, recording, control, the kernel, the crash record, saving, streaming, the
 * benchmark, and the service with its commands. It needs neither libc nor the compiler's runtime
 * library, so it avoids division, 64-bit multiplication and struct assignment. */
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

/* To get the crash record, define RAM_TRACE_RAM as the start and the size of each region of RAM
 * that it may read, such as 0x20000000,0x20000. */
#ifdef RAM_TRACE_RAM
#define KEEPS_CRASH 1
#else
#define KEEPS_CRASH 0
#endif

/* The bytes of the crash record that hold memory. */
#ifndef RAM_TRACE_CRASH_BYTES
#define RAM_TRACE_CRASH_BYTES 4096
#endif

/* The bytes of the stack on which the crash record is taken. */
#ifndef RAM_TRACE_CRASH_STACK
#ifdef __OPTIMIZE__
#define RAM_TRACE_CRASH_STACK 512
#else
#define RAM_TRACE_CRASH_STACK 768
#endif
#endif

/* Define as 1 to put the ring's state in the section .noinit, which ram_trace_recover() needs. */
#ifndef RAM_TRACE_NOINIT
#define RAM_TRACE_NOINIT KEEPS_CRASH
#endif

#if KEEPS_CRASH && !defined(RAM_TRACE_HANDLER_CODE_)
#error "RAM_TRACE_RAM turns on the crash record, which is only for Cortex-M and RV32"
#endif
#if KEEPS_CRASH && !RAM_TRACE_NOINIT
#error "RAM_TRACE_RAM turns on the crash record, which needs RAM_TRACE_NOINIT"
#endif
#if RAM_TRACE_CRASH_BYTES < 256 || RAM_TRACE_CRASH_STACK < 384 || RAM_TRACE_CRASH_STACK % 16
#error "RAM_TRACE_CRASH_BYTES or RAM_TRACE_CRASH_STACK is out of range"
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

/* The number of cores that this one copy records, 1 to 16. With more than one, the port or the
 * build defines RAM_TRACE_CORE_ID() as the number of the running core, from 0. */
#ifndef RAM_TRACE_CORES
#define RAM_TRACE_CORES 1
#endif
#define MULTICORE (RAM_TRACE_CORES > 1)
#if RAM_TRACE_CORES < 1 || RAM_TRACE_CORES > 16 || (MULTICORE && RAM_TRACE_CORE)
#error "RAM_TRACE_CORES is out of range, or is combined with RAM_TRACE_CORE"
#endif
#if MULTICORE && !defined(RAM_TRACE_CORE_ID)
#error "RAM_TRACE_CORES needs RAM_TRACE_CORE_ID()"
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
#define COLD LOCAL __attribute__((cold, noinline)) /* compiled for size */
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
#define BLOCK_CRASH 6U
#define BLOCK_CRASH_MEMORY 7U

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

#define STREAM_NONE 0U /* no stream has begun since the ring was emptied */
#define STREAM_OPEN 1U
#define STREAM_FINISHED 2U /* recording has stopped, and the stream has taken every event */

/* The rest of the tracer reaches the streaming section only through this, so a firmware that does
 * not stream links none of it. */
struct streamer {
    uint32_t (*context)(void);
    int (*make_room)(uint32_t slots);
    void (*before_empty)(void);
    void (*answer)(void); /* only with several cores */
    RamTraceResult_t (*command)(const char *sink, RamTraceEncoding_t encoding); /* or NULL */
    uint32_t state;
    uint32_t stopped_at; /* the timestamp of the latest stop */
    uint32_t revision;   /* changes with the names and with the list of tasks and objects */
};

/* LIVE_STREAMER says which member is in use. */
union callback {
    uint32_t (*context)(void);
    volatile struct streamer *streamer;
    uint32_t stopped_at;
};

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
    union callback callback;
    void (*task_switch)(uint32_t id);
    void (*after_start)(void);
    void (*after_gap)(void);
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
        union callback callback;
        volatile struct kernel *kernel;
    } link;
};

#define ISR_LEVELS 6U
#define LIMIT_STOPPED 0U
#define LIMIT_SLOW 1U

#define LIVE_READY 0x01U
#define LIVE_SAVING 0x02U
#define LIVE_SCHEDULED 0x04U
#define LIVE_NAMES 0x08U    /* until LIVE_READY: the names are not left over from before a reset */
#define LIVE_STREAM 0x08U   /* from then on: the mode is RAM_TRACE_MODE_STREAM */
#define LIVE_POLLED 0x10U   /* there is a context callback */
#define LIVE_LINKED 0x20U   /* the ring links to a struct kernel, perhaps one from before a reset */
#define LIVE_KERNEL 0x40U   /* that struct has been set up since the last reset */
#define LIVE_STREAMER 0x80U /* a struct streamer has the place of the context callback */

/* This state is zeroed at every boot, unlike struct ring. */
struct live {
    /* The hooks write a slot directly if it lies below this address, and call record()
     * otherwise. */
    volatile uintptr_t limit;
    uint32_t task;
    uint16_t isr[ISR_LEVELS];
    uint16_t countdown; /* events left until a trigger stops recording */
    uint8_t isr_depth;
    uint8_t flags; /* with several cores, all but LIVE_SCHEDULED are in struct shared */
#ifndef RAM_TRACE_TIMESTAMP
    uint32_t (*timestamp)(void);
#endif
#ifndef RAM_TRACE_LOCK
    uint32_t (*lock)(void);
    void (*unlock)(uint32_t);
#endif
};

#if MULTICORE

/* Only its own core writes a ring while recording runs. Another core that wants something of it
 * changes its own variables and sets `called`, which the owner notices when it next locks. */
struct core {
    struct live live;
    volatile uint32_t busy;     /* the depth of lock() */
    volatile uintptr_t written; /* the position after the last whole event */
    volatile uint32_t changes;  /* odd while this core changes the kernel's table */
    volatile uint32_t told_task;
    volatile uint8_t told;
    volatile uint8_t called;
    uint32_t acting;   /* the XOR of this core's number and that of the ring on which it works */
    uint32_t starts;   /* the latest start that it has noticed */
    uint32_t controls; /* it is starting or stopping all rings, at this time: */
    uint32_t control_time;
    uint32_t first_task;
    uint16_t first_isr;
};

#define SNAPSHOT_FRESH 0U
#define SNAPSHOT_PASSED 1U  /* recording has resumed since, and the changes are yet to be told */
#define SNAPSHOT_USELESS 2U /* the rings have been emptied since */

struct shared {
    uint32_t starts;
    uint32_t started_at;
    uint8_t flags;
    uint8_t running;
    uint8_t controlled; /* one core is working on all rings */
    uint8_t snapshot;
};

#define PER_CORE [RAM_TRACE_CORES]
static struct core ram_trace_cores[RAM_TRACE_CORES];
static volatile struct shared ram_trace_shared;
__attribute__((unused)) static struct live ram_trace_platform; /* only its callbacks are used */

/* A task can move to another core, so these need the lock. */
#define OWN ram_trace_cores[RAM_TRACE_CORE_ID()]
#define THIS_CORE ((uint32_t)RAM_TRACE_CORE_ID() ^ OWN.acting)
#define LIVE OWN.live

#define RING_OF(core) ram_trace_ring[core]
#define LIVE_OF(core) ram_trace_cores[core].live
#define SHARED ram_trace_shared
#define PLATFORM ram_trace_platform
#define IS_STOPPED() (!SHARED.running)
#define FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#else

#define PER_CORE
static struct live ram_trace_live;

#define THIS_CORE 0U
#define LIVE ram_trace_live
#define RING_OF(core) (*((void)(core), &ram_trace_ring))
#define LIVE_OF(core) (*((void)(core), &ram_trace_live))
#define SHARED ram_trace_live
#define PLATFORM ram_trace_live
#define IS_STOPPED() (LIVE.limit == LIMIT_STOPPED)
#define FENCE() __asm__ volatile("" ::: "memory")

#endif

/* The ring is volatile because a debugger or a reset can intervene between any two stores. */
#if RAM_TRACE_NOINIT
__attribute__((section(".noinit")))
#endif
static volatile struct ring ram_trace_ring PER_CORE;
static const RamTraceSink_t *ram_trace_sinks[RAM_TRACE_MAX_SINKS];

#define RING RING_OF(THIS_CORE)
#define FIRST RING_OF(0U) /* has the names and the link, which the cores share */
#define LAST_NAME FIRST.names[RAM_TRACE_MAX_NAMES - 1]
#define EACH_CORE(core) for (uint32_t core = 0U; core < RAM_TRACE_CORES; core++)
#define ANCHOR ((uintptr_t)__cyg_profile_func_enter)

#if KEEPS_CRASH

#define CRASH_MAGIC 0x9E535243U
#define CRASH_VERSION 1U
#define CRASH_WORDS ((uint32_t)RAM_TRACE_CRASH_BYTES / 4U)
#define TAKEN_THIS_BOOT 0x7A6B3C5D
#define PIECE_REPEATS 0x80000000U

/* Any greater value in place of these is the function that a handler goes on to. */
#define ENTRY_HANDLER 1
#define ENTRY_HOOK 2
#define ENTRY_CALL 3

#define CRASH_FINISHED 0x01U
#define CRASH_FULL 0x02U
#define CRASH_HAS_STATUS 0x04U
#define CRASH_HAS_FPU 0x08U
#define CRASH_UNPRIVILEGED 0x10U
#define CRASH_RV32E 0x20U
#define CRASH_REPLACED 0x40U /* an earlier record had not been discarded */
#define CRASH_OVERRUN 0x80U  /* something had written over the record's memory */

#define WATCHED_WORDS (CRASH_WORDS < 128U ? CRASH_WORDS : 128U)

/* The assembly code depends on the order of these members. */
struct registers {
#ifdef __riscv
    uint32_t pc, ra, sp, x3_to_x31[29];
    uint32_t mepc, mstatus, mcause, mtval, mtvec;
#else
    uint32_t r4_to_r11[8];
    uint32_t sp, lr, pc, xpsr, msp, psp, control, primask, msplim, psplim;
    uint32_t cfsr, hfsr, mmfar, bfar;
#ifdef __ARM_FP
    uint32_t s[32];
#endif
#endif
};

struct crash_header {
    uint32_t version;
    uint32_t length; /* in words */
    uint32_t processor;
    uint32_t entry;
    uint32_t flags;
    uint32_t core;
    uint32_t anchor;
    uint32_t marker_at;
    uint32_t id_size;
    uint32_t id[5];
    struct registers registers;
};

struct crash {
    uint32_t stack[RAM_TRACE_CRASH_STACK / 4]; /* first, so that it grows away from the record */
    uint32_t magic;
    uint32_t discarded;
    uint32_t header_crc;
    uint32_t used; /* words of `pieces` */
    uint32_t pieces_crc;
    struct crash_header header;
    uint32_t pieces[CRASH_WORDS]; /* each is an address, a count and the words */
    uint32_t guard;               /* what hash_guard() gave when the tracer last looked */
};

__attribute__((section(".noinit.ram_trace_crash"),
               aligned(16))) static volatile struct crash ram_trace_crash_record;
static volatile uint32_t ram_trace_crash_marker; /* 0 or TAKEN_THIS_BOOT */

#define CRASH ram_trace_crash_record
#define REGISTERS CRASH.header.registers

/* A stack that runs through the ring need not change any magic number. But it changes some of
 * these words, which nothing else writes between two crashes. */
LOCAL uint32_t hash_guard(void)
{
    uint32_t hash = 1U;
    for (uint32_t i = CRASH_WORDS - WATCHED_WORDS; i < CRASH_WORDS; i++)
        hash = (hash << 5) + hash + CRASH.pieces[i];
    return hash;
}

#endif

/* ---- Recording ---- */

INLINE uint32_t now(void)
{
#ifdef RAM_TRACE_TIMESTAMP
    return RAM_TRACE_TIMESTAMP();
#else
    return PLATFORM.timestamp();
#endif
}

INLINE uint32_t mask_interrupts(void)
{
#ifdef RAM_TRACE_LOCK
    return RAM_TRACE_LOCK();
#else
    return PLATFORM.lock ? PLATFORM.lock() : 0U;
#endif
}

INLINE void restore_interrupts(uint32_t state)
{
#ifdef RAM_TRACE_LOCK
    RAM_TRACE_UNLOCK(state);
#else
    if (PLATFORM.unlock)
        PLATFORM.unlock(state);
#endif
}

INLINE volatile RamTraceEvent_t *slot_in(const volatile struct ring *ring, uintptr_t place)
{
    return (volatile RamTraceEvent_t *)((uintptr_t)ring + place);
}

INLINE volatile RamTraceEvent_t *slot_at(uintptr_t place)
{
    return slot_in(&RING, place);
}

/* A position is a place, plus 1 in every other lap. That tells a full ring from an empty one. */
INLINE uintptr_t head_position(const volatile struct ring *ring)
{
    return ring->head | (ring->half_laps >> 1 & 1U);
}

#if MULTICORE

LOCAL void answer_call(void);

/* Lets other cores read the events so far. */
INLINE void publish(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
    ram_trace_cores[THIS_CORE].written = head_position(&RING);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* This never waits. With the fence, either a caller sees `busy`, or this core sees the call. */
INLINE uint32_t lock(void)
{
    uint32_t state = mask_interrupts();
    struct core *own = &OWN;
    own->busy = own->busy + 1U;
    FENCE();
    if (RARELY(own->called) && own->busy == 1U)
        answer_call();
    return state;
}

INLINE void unlock(uint32_t state)
{
    uint32_t core = (uint32_t)RAM_TRACE_CORE_ID();
    struct core *own = &ram_trace_cores[core];
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (own->live.limit != LIMIT_STOPPED && own->busy == 1U)
        own->written = head_position(&RING_OF(core));
    own->changes = (own->changes + 1U) & ~1U;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    own->busy = own->busy - 1U;
    restore_interrupts(state);
}

LOCAL void call_core(uint32_t core)
{
    FENCE();
    ram_trace_cores[core].called = 1U;
    FENCE();
}

LOCAL void set_running(uint32_t running)
{
    FENCE();
    SHARED.running = (uint8_t)running;
    EACH_CORE (core)
        call_core(core);
}

#else

#define publish() ((void)0)

INLINE uint32_t lock(void)
{
    return mask_interrupts();
}

INLINE void unlock(uint32_t state)
{
    restore_interrupts(state);
}

#endif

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

INLINE void set_shared(uint32_t on, uint32_t off)
{
    SHARED.flags = (uint8_t)((SHARED.flags & ~off) | on);
}

INLINE volatile union callback *callback(void)
{
    return SHARED.flags & LIVE_LINKED ? &FIRST.link.kernel->callback : &FIRST.link.callback;
}

/* Returns NULL if the firmware has not tried to stream. */
LOCAL __attribute__((noinline)) volatile struct streamer *streamer(void)
{
    return SHARED.flags & LIVE_STREAMER ? callback()->streamer : NULL;
}

/* Until the first call of ram_trace_stream(), a ring in that mode just stops when it is full. */
INLINE int is_streaming(void)
{
    return (SHARED.flags & (LIVE_STREAM | LIVE_STREAMER)) == (LIVE_STREAM | LIVE_STREAMER);
}

INLINE uint32_t (*volatile *context_callback(void))(void)
{
    return SHARED.flags & LIVE_STREAMER ? &callback()->streamer->context : &callback()->context;
}

LOCAL __attribute__((noinline)) void ask_for_task(void)
{
#if MULTICORE
    if (OWN.acting)
        return;
#endif
    if (SHARED.flags & LIVE_POLLED)
        LIVE.task = (*context_callback())();
}

INLINE int needs_every_event(void)
{
    return (SHARED.flags & LIVE_POLLED) || LIVE.countdown || (RING.flags & FLAG_FULL);
}

/* In a stream, the next event finds the limit. */
LOCAL void open_gate(void)
{
    LIVE.limit = needs_every_event() || is_streaming() ? LIMIT_SLOW : (uintptr_t)slot_at(RING.end);
}

/* Before the first call of ram_trace_stream(), the time has the place of an absent context
 * callback. It is then made odd if ram_trace_recover() could take it for the link to a table. */
INLINE void note_stop_time(void)
{
    uint32_t timestamp = now();
    volatile union callback *place = callback();
    if (SHARED.flags & LIVE_STREAMER)
        place->streamer->stopped_at = timestamp;
    else if (!(SHARED.flags & LIVE_POLLED))
        place->stopped_at = timestamp | (RAM_TRACE_NOINIT != 0);
}

LOCAL void close_gate(void)
{
    if (LIVE.limit != LIMIT_STOPPED && (SHARED.flags & LIVE_STREAM))
        note_stop_time();
    LIVE.limit = LIMIT_STOPPED;
    LIVE.countdown = 0;
    if (!(RING.flags & FLAG_FROZEN))
        set_flags(0U, FLAG_RUNNING);
}

/* Stops recording on every core, without waiting for any. */
INLINE void end_recording(void)
{
    publish();
    close_gate();
#if MULTICORE
    set_running(0U);
#endif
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

/* A start or a stop has the same time in every ring. */
INLINE uint32_t event_time(void)
{
#if MULTICORE
    if (OWN.controls)
        return OWN.control_time;
#endif
    return now();
}

/* Stores the first slot of an event that takes `slots` slots, or drops the event and returns 0. The
 * caller holds the lock. */
LOCAL int begin_event(uint32_t word, uint32_t slots)
{
    if (LIVE.limit == LIMIT_STOPPED)
        return 0;
    if (is_streaming()
            ? !streamer()->make_room(slots)
            : (RING.flags & FLAG_STOP_WHEN_FULL) && RING.end - RING.head < slots * SLOT_BYTES) {
        publish();
        set_flags(FLAG_FULL, FLAG_RUNNING);
        LIVE.limit = LIMIT_SLOW;
    }
    int stored = !(RING.flags & FLAG_FULL);
    if (stored)
        put_slot(event_time(), word);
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
        end_recording();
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
    if ((SHARED.flags & LIVE_POLLED) && LIVE.limit != LIMIT_STOPPED) {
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
    if (IS_STOPPED())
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
    if (IS_STOPPED())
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
    if (SHARED.flags & LIVE_KERNEL)
        FIRST.link.kernel->task_switch(id);
    else
        switch_without_table(id);
}

RAM_TRACE_QUIET void ram_trace_core_task(uint32_t core, uint32_t id)
{
#if MULTICORE
    if (core >= RAM_TRACE_CORES)
        return;
    ram_trace_cores[core].told_task = id;
    FENCE();
    ram_trace_cores[core].told = 1U;
    call_core(core);
    unlock(lock()); /* in case it is this core */
#else
    if (core == RAM_TRACE_CORE)
        ram_trace_task_switch(id);
#endif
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
#if MULTICORE
    uint32_t state = mask_interrupts();
    uint32_t depth = LIVE.isr_depth;
    restore_interrupts(state);
    return depth;
#else
    return LIVE.isr_depth;
#endif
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
    if (!IS_STOPPED())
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

COLD void prepare_names(void)
{
    if (SHARED.flags & (LIVE_NAMES | LIVE_READY))
        return;
    set_shared(LIVE_NAMES, 0U);
    EACH_CORE (core) {
        volatile struct ring *ring = &RING_OF(core);
        ring->name_count = 0U;
        ring->name_length = RAM_TRACE_NAME_LENGTH;
        ring->name_size = (uint8_t)sizeof(struct name);
        ring->core = (uint8_t)(RAM_TRACE_CORE + core);
        ring->names[RAM_TRACE_MAX_NAMES - 1].kind = 0U;
        ring->names_magic = NAMES_MAGIC;
    }
}

LOCAL int is_empty(void)
{
    return RING.head == RING.start && RING.half_laps == 0U;
}

/* Returns whether a reader has seen nothing of this recording. A stream empties its ring after a
 * drop. */
COLD int is_new(void)
{
    return is_empty() && !(is_streaming() && streamer()->state == STREAM_OPEN);
}

/* Makes a stream send its description again. */
COLD void revise(void)
{
    volatile struct streamer *stream = streamer();
    FENCE();
    if (stream)
        stream->revision = stream->revision + 1U;
}

/* Follows a change of a name. Each ring has a copy, for the reader of a RAM dump. */
INLINE void share_name(uint32_t at)
{
    for (uint32_t core = 1U; core < RAM_TRACE_CORES; core++) {
        for (uint32_t i = 0U; i < sizeof(struct name); i++)
            ((volatile uint8_t *)&RING_OF(core).names[at])[i] =
                ((volatile uint8_t *)&FIRST.names[at])[i];
        RING_OF(core).name_count = FIRST.name_count;
    }
    revise();
}

/* Returns the index of a name, or the number of names if there is no such name. */
INLINE uint32_t find_name(uint32_t kind, uint32_t id)
{
    uint32_t at = 0U;
    while (at < FIRST.name_count &&
           (FIRST.names[at].id != id || (FIRST.names[at].kind & NAME_ISR) != kind))
        at++;
    return at;
}

COLD RamTraceResult_t set_name(uint8_t kind, uint32_t id, const char *text)
{
    if (!text)
        return RAM_TRACE_ERROR_ARGUMENT;
    uint32_t state = lock();
    prepare_names();
    uint32_t at = find_name(kind, id);
    if (at < RAM_TRACE_MAX_NAMES) {
        FIRST.names[at].id = id;
        if (at == FIRST.name_count)
            FIRST.names[at].kind = kind;
        for (uint32_t i = 0U; i < RAM_TRACE_NAME_LENGTH; i++) {
            if (at < FIRST.name_count && FIRST.names[at].text[i] != *text && !is_empty())
                FIRST.names[at].kind = FIRST.names[at].kind | NAME_CHANGED;
            FIRST.names[at].text[i] = *text;
            text += *text != '\0';
        }
        if (at == FIRST.name_count)
            FIRST.name_count = (uint8_t)(at + 1U);
    } else {
        LAST_NAME.kind = LAST_NAME.kind | NAME_REFUSED;
    }
    share_name(at < RAM_TRACE_MAX_NAMES ? at : RAM_TRACE_MAX_NAMES - 1U);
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

INLINE void copy_callback(volatile union callback *to)
{
    if (SHARED.flags & LIVE_STREAMER)
        to->streamer = callback()->streamer;
    else
        to->context = callback()->context;
}

COLD void empty_ring(void)
{
    close_gate();
    if (SHARED.flags & LIVE_STREAMER)
        streamer()->before_empty();
    RING.half_laps = 0U;
    RING.head = RING.start;
    RING.continuations = 0U;
    RING.dropped = 0U;
#if KEEPS_CRASH
    CRASH.discarded = 1U;
    CRASH.guard = hash_guard();
    ram_trace_crash_marker = 0U;
#endif
    prepare_names();
    for (uint32_t i = 0U; i < RING.name_count; i++)
        RING.names[i].kind = RING.names[i].kind & (NAME_ISR | NAME_REFUSED);
#if RAM_TRACE_NOINIT
    if ((SHARED.flags & (LIVE_LINKED | LIVE_KERNEL)) ==
        LIVE_LINKED) { /* to the last boot's table */
        copy_callback(&FIRST.link.callback);
        set_shared(0U, LIVE_LINKED);
    }
#endif
    RING.flags = (uint8_t)((RING.flags & FLAG_STOP_WHEN_FULL) |
                           (SHARED.flags & LIVE_STREAM ? FLAG_STOP_WHEN_FULL : 0U) |
                           (SHARED.flags & LIVE_POLLED ? FLAG_POLLED : 0U) |
                           (RAM_TRACE_RELATIVE ? FLAG_RELATIVE : 0U));
}

LOCAL int is_recording(void)
{
    return LIVE.limit != LIMIT_STOPPED && !(RING.flags & FLAG_FULL);
}

/* Returns whether any ring may yet store an event. */
INLINE int may_store(void)
{
    uint32_t full = FLAG_FULL;
    EACH_CORE (core)
        full &= RING_OF(core).flags;
    return !IS_STOPPED() && (!full || (SHARED.flags & LIVE_STREAM));
}

LOCAL RamTraceResult_t check_idle(void)
{
    if (!(SHARED.flags & LIVE_READY))
        return RAM_TRACE_ERROR_STATE;
    return (SHARED.flags & LIVE_SAVING) || may_store() ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_OK;
}

#if MULTICORE

/* Stops recording, and waits until the other cores have left the tracer. From then on they leave
 * their rings alone. The caller holds the lock. */
LOCAL void take_control(void)
{
    SHARED.controlled = 1U;
    set_running(0U);
    EACH_CORE (core) {
        /* A core may have crashed inside the tracer. */
        while (core != THIS_CORE && ram_trace_cores[core].busy && !(FIRST.flags & FLAG_FROZEN)) {
        }
    }
    FENCE();
    LIVE.limit = LIMIT_STOPPED;
    LIVE.countdown = 0U;
}

LOCAL void give_up_control(uint32_t running)
{
    SHARED.starts = SHARED.starts + 1U;
    set_running(running);
    SHARED.controlled = 0U;
    answer_call();
}

LOCAL void copy_live(volatile struct live *to, const volatile struct live *from)
{
    to->task = from->task;
    for (uint32_t i = 0U; i < ISR_LEVELS; i++)
        to->isr[i] = from->isr[i];
    to->isr_depth = from->isr_depth;
    to->flags = from->flags;
}

/* Makes RING another core's ring, and LIVE a copy of its state, until stop_acting(). If that state
 * changes meanwhile, answer_call() records the difference. */
LOCAL void act_for(uint32_t core, struct live *own)
{
    copy_live(own, &LIVE);
    copy_live(&LIVE, &LIVE_OF(core));
    if (ram_trace_cores[core].told) {
        LIVE.task = ram_trace_cores[core].told_task;
        LIVE.flags |= LIVE_SCHEDULED;
    }
    OWN.acting = core ^ (uint32_t)RAM_TRACE_CORE_ID();
}

LOCAL void stop_acting(const struct live *own)
{
    publish();
    OWN.acting = 0U;
    copy_live(&LIVE, own);
    LIVE.limit = LIMIT_STOPPED;
}

LOCAL __attribute__((noinline)) void answer_call(void)
{
    struct core *own = &OWN;
    own->called = 0U;
    FENCE();
    uint32_t running = SHARED.running;
    FENCE();
    int started = running && (own->starts != SHARED.starts || LIVE.limit == LIMIT_STOPPED);
    own->starts = SHARED.starts;
    if (started || !running)
        LIVE.countdown = 0U;
    if (running)
        open_gate();
    else
        LIVE.limit = LIMIT_STOPPED;
    if (own->told) {
        own->told = 0U;
        FENCE();
        switch_to(own->told_task);
    }
    if (running && is_streaming())
        streamer()->answer();
    if (!started || (RING.flags & FLAG_FULL))
        return;
    if (LIVE.flags & LIVE_SCHEDULED)
        set_flags(FLAG_SCHEDULED, 0U);
    if (RING.isr != current_isr())
        put_isr_change(special_word(RING.isr ? KIND_ISR_EXIT : KIND_ISR_ENTER, current_isr()));
    put_switch();
}

#endif

/* Validates a configuration and installs its callbacks. */
LOCAL RamTraceResult_t attach(const RamTraceConfig_t *config)
{
    if (!config || !config->buffer || ((uintptr_t)config->buffer & 3U) ||
        config->buffer_size < 4U * SLOT_BYTES * RAM_TRACE_CORES ||
        config->buffer_size / SLOT_BYTES > 0x0FFFFFFFU || !config->timestamp_frequency ||
        (uint32_t)config->mode > 2U || config->timestamp_bits > 32U ||
        (config->timestamp_bits && config->timestamp_bits < 8U) ||
        !config->platform.lock != !config->platform.unlock)
        return RAM_TRACE_ERROR_ARGUMENT;
    if (check_idle() == RAM_TRACE_ERROR_BUSY)
        return RAM_TRACE_ERROR_BUSY;
#ifndef RAM_TRACE_TIMESTAMP
    if (!config->platform.timestamp)
        return RAM_TRACE_ERROR_ARGUMENT;
    PLATFORM.timestamp = config->platform.timestamp;
#endif
#if !MULTICORE
    LIVE.limit = LIMIT_STOPPED;
#endif
#ifndef RAM_TRACE_LOCK
    /* Install lock and unlock while holding the new lock, so that a hook in an interrupt never sees
     * one without the other. */
    uint32_t state = config->platform.lock ? config->platform.lock() : 0U;
    PLATFORM.lock = config->platform.lock;
    PLATFORM.unlock = config->platform.unlock;
    restore_interrupts(state);
#endif
    return RAM_TRACE_OK;
}

/* Returns the place at which a core's share of the buffer starts. */
INLINE uintptr_t start_of(uint32_t core, const void *buffer, uintptr_t size)
{
    return (uintptr_t)buffer + core * size - (uintptr_t)&RING_OF(core);
}

LOCAL int survived(const void *buffer, uintptr_t size, uint32_t tag)
{
    int has_events = 0;
    EACH_CORE (core) {
        const volatile struct ring *ring = &RING_OF(core);
        uintptr_t start = start_of(core, buffer, size);
        uintptr_t used = ring->head - start;
        if (ring->magic != RING_MAGIC || ring->names_magic != NAMES_MAGIC ||
            ring->build_tag != tag || ring->start != start || ring->end != start + size ||
            used > size || used % SLOT_BYTES || ring->name_count > RAM_TRACE_MAX_NAMES ||
            ring->bits < 8U || ring->bits > 32U)
            return 0;
        has_events |= used || ring->half_laps;
    }
    return has_events;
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
    volatile struct kernel *kernel = FIRST.link.kernel;
    uintptr_t distance = (uintptr_t)kernel - (uintptr_t)&FIRST + LINK_REACH;
    if ((SHARED.flags & (LIVE_LINKED | LIVE_STREAMER)) || (distance & ~(2U * LINK_REACH - 4UL)) ||
        kernel->magic != KERNEL_MAGIC || kernel->now.layout != TABLE_LAYOUT)
        return;
    if (!kernel->saved.table.flags)
        copy_table(kernel);
    kernel->saved.table.flags = kernel->saved.table.flags | TABLE_MEASURED;
    set_shared(LIVE_LINKED, 0U);
}

INLINE void freeze_rings(void)
{
    EACH_CORE (core)
        RING_OF(core).flags = RING_OF(core).flags | FLAG_FROZEN;
}

/* Returns whether the rings survived a reset, and if so keeps them. */
LOCAL int keep_survivor(const void *buffer, uintptr_t size, uint32_t tag)
{
    if (!survived(buffer, size, tag))
        return 0;
    if (RAM_TRACE_NOINIT)
        recover_table();
    freeze_rings();
    return 1;
}

INLINE RamTraceMode_t current_mode(void)
{
    if (SHARED.flags & LIVE_STREAM)
        return RAM_TRACE_MODE_STREAM;
    return FIRST.flags & FLAG_STOP_WHEN_FULL ? RAM_TRACE_MODE_STOP_WHEN_FULL : RAM_TRACE_MODE_WRAP;
}

/* Recording must be stopped, and the caller holds the lock. */
COLD void apply_mode(RamTraceMode_t mode)
{
    set_shared(mode == RAM_TRACE_MODE_STREAM ? LIVE_READY | LIVE_STREAM : LIVE_READY, LIVE_STREAM);
    EACH_CORE (core) {
        uint32_t flags = RING_OF(core).flags & ~FLAG_STOP_WHEN_FULL;
        int stops = mode == RAM_TRACE_MODE_STOP_WHEN_FULL ||
                    (mode == RAM_TRACE_MODE_STREAM && !RING_OF(core).half_laps);
        RING_OF(core).flags = (uint8_t)(stops ? flags | FLAG_STOP_WHEN_FULL : flags);
    }
}

COLD void set_mode(RamTraceMode_t mode)
{
    uint32_t state = lock();
    apply_mode(mode);
    unlock(state);
}

/* Returns the bytes of each core's ring. This divides without the compiler's library. */
INLINE uintptr_t share_of(uintptr_t size)
{
    uintptr_t slots = size / SLOT_BYTES;
    uintptr_t share = MULTICORE ? 0U : slots;
    for (uintptr_t bit = 1UL << 27; MULTICORE && bit; bit >>= 1)
        share |= (share | bit) * RAM_TRACE_CORES <= slots ? bit : 0U;
    return share * SLOT_BYTES;
}

INLINE void set_up_ring(const RamTraceConfig_t *config, uintptr_t size, uint32_t tag)
{
    RING.magic = 0U;
    if (SHARED.flags & LIVE_STREAMER)
        streamer()->before_empty(); /* while the ring still has its old size */
    RING.start = start_of(THIS_CORE, config->buffer, size);
    RING.end = RING.start + size;
    RING.frequency = config->timestamp_frequency;
    RING.bits = (uint8_t)(config->timestamp_bits ? config->timestamp_bits : 32U);
    RING.build_tag = tag;
    empty_ring();
    RING.magic = RING_MAGIC;
}

/* `keep` is keep_survivor() or NULL, so that only a firmware that recovers links that function. */
COLD RamTraceResult_t set_up(const RamTraceConfig_t *config,
                             int (*keep)(const void *buffer, uintptr_t size, uint32_t tag))
{
    RamTraceResult_t result = attach(config);
    if (result != RAM_TRACE_OK)
        return result;
    uintptr_t size = share_of(config->buffer_size);
    uint32_t tag = build_tag();

    uint32_t state = lock();
    set_shared(config->platform.context ? LIVE_POLLED : 0U, LIVE_POLLED);
    int kept = keep && keep(config->buffer, size, tag);
#if MULTICORE
    take_control();
    for (uint32_t core = 0U; core < RAM_TRACE_CORES && !kept; core++) {
        struct live own;
        act_for(core, &own);
        set_up_ring(config, size, tag);
        stop_acting(&own);
    }
    give_up_control(0U);
#else
    if (!kept)
        set_up_ring(config, size, tag);
#endif
    *context_callback() = config->platform.context;
    apply_mode(config->mode);
    unlock(state);
    return keep && !kept ? RAM_TRACE_ERROR_NOT_FOUND : RAM_TRACE_OK;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_init(const RamTraceConfig_t *config)
{
    return set_up(config, NULL);
}

#if KEEPS_CRASH
LOCAL int has_crash(void);
#endif

RAM_TRACE_QUIET RamTraceResult_t ram_trace_recover(const RamTraceConfig_t *config)
{
#if KEEPS_CRASH
    /* A stack that overflows may destroy the ring, but the record is written afterwards. */
    if (has_crash()) {
        RamTraceResult_t result = set_up(config, keep_survivor);
        if (result != RAM_TRACE_ERROR_NOT_FOUND)
            return result;
        CRASH.discarded = 0U;
        freeze_rings();
        return RAM_TRACE_OK;
    }
#endif
    return set_up(config, keep_survivor);
}

LOCAL RamTraceResult_t start_locked(void)
{
    if (RING.flags & FLAG_FROZEN)
        return RAM_TRACE_ERROR_STATE;
    if ((RING.flags & FLAG_FULL) && !(SHARED.flags & LIVE_STREAM))
        return RAM_TRACE_ERROR_FULL;
    if (LIVE.limit != LIMIT_STOPPED)
        return RAM_TRACE_OK;
    ask_for_task();
    set_flags(FLAG_RUNNING | (LIVE.flags & LIVE_SCHEDULED ? FLAG_SCHEDULED : 0U), FLAG_TRIGGERED);
    open_gate();
    if (RING.flags & FLAG_FULL) /* The pause becomes a part of the stream's drop. */
        return RAM_TRACE_OK;
    if (is_new()) {
        RING.task = LIVE.task;
        RING.isr = current_isr();
    } else {
        put_isr_change(special_word(KIND_RESUME, current_isr()));
    }
    if (!MULTICORE && (SHARED.flags & LIVE_KERNEL))
        FIRST.link.kernel->after_start();
    if (is_recording())
        put_switch();
    return RAM_TRACE_OK;
}

INLINE RamTraceResult_t control_ring(int reset, int start)
{
    if (reset)
        empty_ring();
    if (start)
        return start_locked();
    if (SHARED.flags & LIVE_KERNEL)
        FIRST.link.kernel->before_stop();
    close_gate();
    return RAM_TRACE_OK;
}

#if MULTICORE

/* A core may run one task for long and make no event. This shows since when, or until when. */
LOCAL void put_bound(void)
{
    if (is_recording())
        begin_event(special_word(KIND_TICK, 0U), 1U);
}

LOCAL RamTraceResult_t control_rings(int reset, int start)
{
    int was_running = SHARED.running;
    if (was_running && start && !reset)
        return may_store() ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL;
    take_control();
    RamTraceResult_t result = RAM_TRACE_OK;
    uint32_t started = 0U;
    uint32_t empty = 0U;
    OWN.control_time = now();
    OWN.controls = 1U;
    EACH_CORE (core) {
        struct live own;
        act_for(core, &own);
        LIVE.limit = was_running ? LIMIT_SLOW : LIMIT_STOPPED;
        if (!start && !(SHARED.flags & LIVE_KERNEL))
            put_bound();
        result = control_ring(reset, start);
        started |= LIVE.limit != LIMIT_STOPPED;
        if (is_new()) {
            empty++;
            ram_trace_cores[core].first_task = RING.task;
            ram_trace_cores[core].first_isr = RING.isr;
            put_bound();
        }
        stop_acting(&own);
    }
    if (empty == RAM_TRACE_CORES) {
        SHARED.started_at = OWN.control_time;
        SHARED.snapshot = SNAPSHOT_USELESS;
    } else if (started && SHARED.snapshot == SNAPSHOT_FRESH) {
        SHARED.snapshot = SNAPSHOT_PASSED;
    }
    OWN.controls = 0U;
    give_up_control(started);
    return started ? RAM_TRACE_OK : result;
}

#else

#define control_rings control_ring

#endif

COLD RamTraceResult_t control(int reset, int start)
{
    uint32_t state = lock();
    RamTraceResult_t result = !(SHARED.flags & LIVE_READY) ? RAM_TRACE_ERROR_STATE
                              : SHARED.flags & LIVE_SAVING ? RAM_TRACE_ERROR_BUSY
                                                           : RAM_TRACE_OK;
    /* A stream that has ended cannot be continued, and nothing in its ring is unsent. */
    if (start && is_streaming() && streamer()->state == STREAM_FINISHED &&
        !(FIRST.flags & FLAG_FROZEN))
        reset = 1;
    if (result == RAM_TRACE_OK)
        result = control_rings(reset, start);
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
    int counts = LIVE.limit != LIMIT_STOPPED && (SHARED.flags & LIVE_STREAM);
    RamTraceResult_t result = counts || is_recording() ? RAM_TRACE_OK : RAM_TRACE_ERROR_STATE;
    if (result == RAM_TRACE_OK && !LIVE.countdown) {
        poll_context();
        begin_event(special_word(KIND_TRIGGER, 0U), 1U);
        set_flags(FLAG_TRIGGERED, 0U);
        LIVE.countdown = (uint16_t)events;
        if (events)
            open_gate();
        else
            end_recording();
    }
    unlock(state);
    return result;
}

RAM_TRACE_QUIET void ram_trace_freeze(void)
{
#if MULTICORE
    set_running(0U);
#else
    LIVE.limit = LIMIT_STOPPED;
#endif
    if (SHARED.flags & LIVE_READY)
        freeze_rings();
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
    uint32_t awaited;                    /* what the running task is about to wait for, if it is */
    uint32_t has_ended[RAM_TRACE_CORES]; /* the running task has ended, and is this one: */
    uint32_t ended[RAM_TRACE_CORES];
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
        revise();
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
    return find_name(0U, id) < FIRST.name_count;
}

/* Returns whether this is a task that has ended itself, and runs on until the next switch. */
LOCAL int has_ended(uint32_t id)
{
    EACH_CORE (core) {
        if (INDEX.has_ended[core] && id == INDEX.ended[core] && id == LIVE_OF(core).task)
            return 1;
    }
    return 0;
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
    uint32_t at = entry->traits ? find_name(0U, entry->id) : FIRST.name_count;
    notes->stack_used = entry->traits ? NOT_MEASURED : 0U;
    pack_name(notes->name, at < FIRST.name_count ? FIRST.names[at].text : NULL);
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
#if MULTICORE
    if (SAVED.table.flags && (SHARED.snapshot == SNAPSHOT_FRESH || SHARED.running))
        return;
    SHARED.snapshot = SNAPSHOT_FRESH;
#else
    if (SAVED.table.flags)
        return;
#endif
    /* A task that has only a name needs an entry too, or its name would be lost if it ended. */
    for (uint32_t i = 0U; i < FIRST.name_count; i++)
        if (!(FIRST.names[i].kind & NAME_ISR))
            need_task(FIRST.names[i].id);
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
 * meanwhile, unless `state` is NULL. */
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
    if (state)
        unlock(*state);
    while (unused < size && stack[unused] == fill)
        unused++;
    if (state)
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
    if (!is_new())
        put_changes();
    /* If the ring filled up, the snapshot has the names of the ends that did not fit. */
    SAVED.table.flags = is_recording() ? 0U : SAVED.table.flags | TABLE_STALE;
}

/* Follows a drop in a stream. If the changes do not fit either, trying again would not help. */
LOCAL void after_gap(void)
{
    if (SAVED.table.flags)
        put_changes();
    SAVED.table.flags = 0U;
}

/* A system that hangs makes no events, so only this one shows for how long. It is not worth
 * marking a ring as full. */
LOCAL void before_stop(void)
{
    if (is_recording() && !is_new() &&
        (!(RING.flags & FLAG_STOP_WHEN_FULL) || RING.end - RING.head >= 2U * SLOT_BYTES))
        put_kernel(KERNEL_STOP, 0U, 0U, 0U);
}

LOCAL void switch_slowly(uint32_t id);
LOCAL void send_table(struct saver *saver);

LOCAL void set_up_table(void)
{
    prepare_names();
    if (!(SHARED.flags & LIVE_LINKED) || FIRST.link.kernel != &TABLES) {
        copy_callback(&TABLES.callback);
        SAVED.table.flags = 0U;
    } else if (!(SAVED.table.flags & TABLE_NOTES) && !(SHARED.flags & LIVE_SAVING)) {
        add_notes(); /* to the table that ram_trace_recover() kept */
    }
    clear_words(&TABLE, WORDS(struct table));
    TABLE.flags = TABLE_VALID;
    TABLE.layout = TABLE_LAYOUT;
    INDEX.task_hash.multiplier = MULTIPLIER_STEP;
    INDEX.object_hash.multiplier = MULTIPLIER_STEP;
    TABLES.task_switch = switch_slowly;
    TABLES.after_start = after_start;
    TABLES.after_gap = after_gap;
    TABLES.before_stop = before_stop;
    TABLES.send_table = send_table;
    TABLES.address = (uint32_t)(uintptr_t)&TABLES;
    TABLES.ring_at = (uint32_t)((uintptr_t)&FIRST - (uintptr_t)&TABLES);
    TABLES.link_at = (uint32_t)((uintptr_t)&FIRST.link - (uintptr_t)&TABLES);
    TABLES.magic = KERNEL_MAGIC;
    FIRST.link.kernel = &TABLES;
    set_shared(LIVE_LINKED | LIVE_KERNEL, 0U);
    /* This table says nothing about a ring that is being sent, or that is yet to be recovered. */
    if ((SHARED.flags & (LIVE_READY | LIVE_SAVING)) != LIVE_READY) {
        keep_snapshot();
        SAVED.table.flags = SAVED.table.flags | TABLE_STALE;
    }
}

/* With several cores, only a core that holds the kernel's lock may touch the snapshot. So this does
 * the work of after_start() and after_gap() at the kernel's next call. */
INLINE void begin_change(void)
{
#if MULTICORE
    OWN.changes = OWN.changes | 1U;
    FENCE();
    if (!SAVED.table.flags || !is_recording())
        return;
    uint32_t snapshot = SHARED.snapshot;
    SHARED.snapshot = SNAPSHOT_FRESH;
    if (snapshot == SNAPSHOT_PASSED)
        put_changes();
    /* A fresh one is of another core's full ring. */
    SAVED.table.flags = snapshot == SNAPSHOT_FRESH ? SAVED.table.flags | TABLE_STALE : 0U;
#endif
}

/* Keeps put_changes() from repeating an end that one core recorded while another's ring was full.
 */
INLINE void forget_ended(volatile struct entry *entry, int stored)
{
    if (MULTICORE && stored && entry && is_old(entry))
        ((volatile struct entry *)((uintptr_t)entry - (uintptr_t)&TABLE + (uintptr_t)&SAVED.table))
            ->traits = 0U;
}

/* Prepares for a change of the table. The caller holds the lock. */
LOCAL void open_table(void)
{
    if (!(SHARED.flags & LIVE_KERNEL))
        set_up_table();
    begin_change();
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
    return !MULTICORE && (uintptr_t)room->end <= LIVE.limit; /* see begin_change() */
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
    if (IS_STOPPED())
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
    begin_change();
    volatile struct task *task = find_task(id);
    int same = id == LIVE.task;
    int was_recording = is_recording();
    switch_to(id);
    if (same && has_ended(id) && (task || has_name(id))) { /* a new task has its id */
        allow_change(put_long(KIND_SWITCH, id, id, 0U, 0U));
        same = 0;
    }
    if (!same) {
        INDEX.has_ended[THIS_CORE] = 0U;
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
    revise();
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
    if (at == FIRST.name_count)
        return;
    if (LAST_NAME.kind & NAME_REFUSED)
        TABLE.flags = TABLE.flags | TABLE_NO_TASK;
    LAST_NAME.kind = LAST_NAME.kind & (NAME_ISR | NAME_CHANGED);
    uint32_t last = FIRST.name_count - 1U;
    for (uint32_t i = 0U; i < sizeof(struct name); i++)
        ((volatile uint8_t *)&FIRST.names[at])[i] = ((volatile uint8_t *)&FIRST.names[last])[i];
    FIRST.name_count = (uint8_t)last;
    share_name(at);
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
    int stored = put_end(KERNEL_TASK_END, id, entry, &notes);
    allow_change(stored);
    forget_ended(task ? entry : NULL, stored);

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
    revise();
    EACH_CORE (core) {
        if (id != LIVE_OF(core).task)
            continue;
        INDEX.has_ended[core] = 1U;
        INDEX.ended[core] = id;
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
    revise();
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
    int stored = put_end(KERNEL_OBJECT_END, object, entry, NULL);
    allow_change(stored);
    forget_ended(entry, stored);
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
    if (IS_STOPPED())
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

#if KEEPS_CRASH

/* ---- The crash record: memory ----
 *
 * After a crash, any variable may hold anything. So this code reads only inside RAM_TRACE_RAM, and
 * the record is valid after each piece, in case a second fault ends the work. */

#define WORD_AT(address) (*(volatile uint32_t *)(address))
#define ADDRESS_OF(object) ((uint32_t)(uintptr_t)(object))
#define KEPT_RANGES 8U
#define SHORTEST_RUN 6U    /* of equal words; a shorter one is not worth a piece */
#define PAGE_BYTES 256U    /* memory does not end inside one of these */
#define STACK_REACH 65536U /* how far below RAM an overflow may leave the stack pointer */
#define TASK_BYTES 192U    /* enough for the control block of the common kernels */
#define LINK_OFFSETS 192U  /* how far into its node a list's link may lie */
#define BEFORE_NODE 32U
#define AFTER_LINK 128U
#define NEAR_STACK 2048U /* how far the stack pointer may have moved since a switch */
#define AROUND_POINTER 32U

struct range {
    uint32_t start;
    uint32_t size;
};

static const uint32_t ram_trace_ram[] = {RAM_TRACE_RAM};
typedef char ram_trace_ram_needs_pairs_of_start_and_size[WORDS(ram_trace_ram) % 2U ? -1 : 1];
static volatile struct range ram_trace_kept[KEPT_RANGES];

#define EACH_REGION(region)                                                                        \
    for (const uint32_t *region = ram_trace_ram; region < ram_trace_ram + WORDS(ram_trace_ram);    \
         region += 2)

struct copier {
    struct range own[4]; /* the tracer's memory, which is left out */
    uint32_t own_count;
    uint32_t running_sp; /* while it is not 0, structs are only searched for the running task */
    uint32_t running;    /* the struct with the pointer that is nearest to that, or 0 */
    uint32_t distance;
    uint32_t first_link; /* all the lists lie between these */
    uint32_t last_link;
    uint32_t is_full;
};

LOCAL int is_ram(uint32_t address, uint32_t size)
{
    EACH_REGION (region) {
        if (address - region[0] < region[1] && size <= region[1] - (address - region[0]))
            return 1;
    }
    return 0;
}

INLINE int is_pointer(uint32_t word)
{
    return word && !(word & 3U) && is_ram(word, 4U);
}

LOCAL uint32_t crc_words(uint32_t crc, const volatile void *words, uint32_t count)
{
    for (uint32_t i = 0U; i < count * 4U; i++)
        crc = crc_byte(crc, ((const volatile uint8_t *)words)[i]);
    return crc;
}

LOCAL int has_crash(void)
{
    return CRASH.magic == CRASH_MAGIC && !CRASH.discarded &&
           CRASH.header_crc == crc_words(0U, &CRASH.header, WORDS(struct crash_header));
}

INLINE uint32_t piece_count(uint32_t piece)
{
    return CRASH.pieces[piece + 1U] & ~PIECE_REPEATS;
}

INLINE uint32_t piece_after(uint32_t piece)
{
    return piece + 2U + (CRASH.pieces[piece + 1U] & PIECE_REPEATS ? 1U : piece_count(piece));
}

LOCAL void write_back(uint32_t start, uint32_t size);

LOCAL void add_piece(struct copier *copier, uint32_t address, uint32_t count, uint32_t repeats)
{
    uint32_t used = CRASH.used;
    uint32_t words = repeats ? 1U : count;
    if (used + 2U + words > CRASH_WORDS) {
        copier->is_full = 1U;
        if (used + 2U >= CRASH_WORDS)
            return;
        count = words = CRASH_WORDS - used - 2U;
    }
    volatile uint32_t *piece = &CRASH.pieces[used];
    piece[0] = address;
    piece[1] = count | repeats;
    for (uint32_t i = 0U; i < words; i++)
        piece[2U + i] = WORD_AT(address + 4U * i);
    uint32_t crc = crc_words(CRASH.pieces_crc, piece, 2U + words);
    write_back(ADDRESS_OF(piece), (2U + words) * 4U);
    CRASH.used = used + 2U + words;
    CRASH.pieces_crc = crc;
    write_back(ADDRESS_OF(&CRASH.used), 8U);
}

/* Returns the end of the words that equal the one at `at`. */
LOCAL uint32_t end_of_run(uint32_t at, uint32_t limit)
{
    uint32_t word = WORD_AT(at);
    do
        at += 4U;
    while (at < limit && WORD_AT(at) == word);
    return at;
}

/* Keeps one piece from `at`, and returns its end. A run of equal words costs the same at any
 * length, so it may go past `end`, up to `limit`. The word after it then shows how much of a filled
 * stack was never used. */
LOCAL uint32_t keep_piece(struct copier *copier, uint32_t at, uint32_t end, uint32_t limit)
{
    uint32_t page_end = (at | (PAGE_BYTES - 1U)) + 1U;
    page_end = page_end - 1U < limit ? page_end : limit;
    uint32_t run = at;
    while (run < end && run < page_end && end_of_run(run, page_end) - run < SHORTEST_RUN * 4U)
        run += 4U;
    if (run > at) {
        add_piece(copier, at, (run - at) / 4U, 0U);
        return run;
    }
    run = end_of_run(at, limit);
    add_piece(copier, at, (run - at) / 4U, PIECE_REPEATS);
    if (run >= end && run < limit)
        add_piece(copier, run, 1U, 0U);
    return run;
}

/* If `at` lies in the range, returns the range's end. Otherwise returns `at`, and lowers *limit to
 * the range's start if that is in between. */
LOCAL uint32_t pass_range(uint32_t at, uint32_t *limit, uint32_t start, uint32_t size)
{
    if (start > at && start < *limit)
        *limit = start;
    return at - start < size ? start + size : at;
}

/* Does the same for the first `used` words of the pieces. */
LOCAL uint32_t pass_pieces(uint32_t at, uint32_t *limit, uint32_t used)
{
    for (uint32_t piece = 0U; piece < used; piece = piece_after(piece))
        at = pass_range(at, limit, CRASH.pieces[piece], piece_count(piece) * 4U);
    return at;
}

/* Does the same for the tracer's own memory. */
LOCAL uint32_t pass_own(const struct copier *copier, uint32_t at, uint32_t *limit)
{
    for (uint32_t i = 0U; i < copier->own_count; i++)
        at = pass_range(at, limit, copier->own[i].start, copier->own[i].size);
    return at;
}

/* Keeps the part of a range that is in RAM and is not yet kept. */
LOCAL void keep_range(struct copier *copier, uint32_t start, uint32_t size)
{
    uint32_t end = size < ~start ? start + size : UINT32_MAX;
    EACH_REGION (region) {
        uint32_t region_end = (region[0] + region[1]) & ~3U;
        uint32_t at = (start > region[0] ? start : region[0]) & ~3U;
        while (at < end && at < region_end && !copier->is_full) {
            uint32_t limit = region_end;
            uint32_t next = pass_pieces(pass_own(copier, at, &limit), &limit, CRASH.used);
            at = next != at ? next : keep_piece(copier, at, end, limit);
        }
    }
}

INLINE uint32_t less_by(uint32_t address, uint32_t bytes)
{
    return address > bytes ? address - bytes : 0U;
}

/* A stack that has overflowed may have left RAM, and may have run through the record. */
LOCAL void keep_stack(struct copier *copier, uint32_t sp, uint32_t size)
{
    EACH_REGION (region) {
        if (sp && !is_ram(sp, 1U) && region[0] - sp <= STACK_REACH)
            sp = region[0];
    }
    if (sp < ADDRESS_OF(&CRASH + 1) && sp + size > ADDRESS_OF(&CRASH))
        size += sizeof CRASH;
    if (sp)
        keep_range(copier, sp, size);
}

/* The running task's control block has the stack pointer of its last switch. */
LOCAL void rate_struct(struct copier *copier, uint32_t start, uint32_t size)
{
    uint32_t sp = copier->running_sp;
    for (uint32_t at = start; at - start < size; at += 4U) {
        uint32_t word = is_ram(at, 4U) ? WORD_AT(at) : 0U;
        uint32_t distance = word < sp ? sp - word : word - sp;
        if (distance < copier->distance) {
            copier->distance = distance;
            copier->running = start;
        }
    }
}

/* Keeps a struct if `depth` is 0, and otherwise that many bytes at each pointer in it. */
LOCAL void keep_struct(struct copier *copier, uint32_t start, uint32_t size, uint32_t depth)
{
    if (copier->running_sp)
        rate_struct(copier, start, size);
    else if (!depth)
        keep_range(copier, start, size);
    for (uint32_t at = start; depth && at - start < size; at += 4U)
        if (is_ram(at, 4U) && is_pointer(WORD_AT(at)))
            keep_range(copier, WORD_AT(at), depth);
}

/* Returns the address of the first pointer from `at` on, or 0 if there is none before `end`. */
LOCAL uint32_t find_pointer(const struct copier *copier, uint32_t at, uint32_t end)
{
    while (at < end && !copier->is_full) {
        uint32_t limit = end;
        uint32_t next = pass_own(copier, at, &limit);
        if (next != at) {
            at = next;
            continue;
        }
        for (; at < limit; at += 4U)
            if (at && is_pointer(WORD_AT(at)))
                return at;
    }
    return 0U;
}

/* If `link` is the forward link of a node in a doubly linked list, the next node points back from
 * the word after its own forward link. Returns the node, or 0. */
LOCAL uint32_t node_of(uint32_t link)
{
    uint32_t back = WORD_AT(link) + 4U;
    for (uint32_t offset = 0U; offset < LINK_OFFSETS && is_ram(back + offset, 4U); offset += 4U)
        if (WORD_AT(back + offset) == link - offset)
            return link - offset;
    return 0U;
}

/* The tracer does not know the kernel's types. But a task's id is usually its control block, and
 * kernels keep their tasks in doubly linked lists, which can be recognized. */
LOCAL void keep_tasks(struct copier *copier, uint32_t depth)
{
    for (uint32_t i = 0U; i < FIRST.name_count && i < RAM_TRACE_MAX_NAMES; i++)
        if (is_pointer(FIRST.names[i].id))
            keep_struct(copier, FIRST.names[i].id, TASK_BYTES, depth);
    EACH_REGION (region) {
        uint32_t at = region[0] & ~3U;
        uint32_t end = (region[0] + region[1]) & ~3U;
        if (depth) {
            at = at > copier->first_link ? at : copier->first_link;
            end = end <= copier->last_link ? end : copier->last_link + 4U;
        }
        for (; (at = find_pointer(copier, at, end)) != 0U; at += 4U) {
            uint32_t node = node_of(at);
            if (!node)
                continue;
            copier->first_link = at < copier->first_link ? at : copier->first_link;
            copier->last_link = at > copier->last_link ? at : copier->last_link;
            node = less_by(node, BEFORE_NODE);
            keep_struct(copier, node, at + AFTER_LINK - node, depth);
        }
    }
}

/* Keeps the variables that point into what is kept so far, such as the kernel's current task. */
LOCAL void keep_referrers(struct copier *copier)
{
    uint32_t used = CRASH.used;
    EACH_REGION (region) {
        uint32_t end = (region[0] + region[1]) & ~3U;
        for (uint32_t at = region[0] & ~3U; (at = find_pointer(copier, at, end)) != 0U; at += 4U) {
            uint32_t unused = 0U;
            uint32_t target = WORD_AT(at);
            if (pass_pieces(target, &unused, used) != target &&
                pass_pieces(at, &unused, used) == at)
                keep_range(copier, less_by(at, AROUND_POINTER), 2U * AROUND_POINTER + 4U);
        }
    }
}

/* Keeps what seems to be the running task's control block, and the variables that point to it. */
LOCAL void keep_running_task(struct copier *copier, uint32_t sp)
{
    copier->running_sp = sp;
    copier->running = 0U;
    copier->distance = NEAR_STACK;
    if (sp)
        keep_tasks(copier, 0U);
    copier->running_sp = 0U;
    if (!copier->running)
        return;
    keep_range(copier, copier->running, TASK_BYTES);
    EACH_REGION (region) {
        uint32_t end = (region[0] + region[1]) & ~3U;
        for (uint32_t at = region[0] & ~3U; (at = find_pointer(copier, at, end)) != 0U; at += 4U)
            if (WORD_AT(at) - copier->running <= BEFORE_NODE)
                keep_range(copier, less_by(at, AROUND_POINTER), 2U * AROUND_POINTER + 4U);
    }
}

LOCAL void leave_out(struct copier *copier, uint32_t start, uint32_t size)
{
    if (is_ram(start, size) && !((start | size) & 3U)) {
        copier->own[copier->own_count].start = start;
        copier->own[copier->own_count++].size = size;
    }
}

/* The dump has these in a better form. */
INLINE void leave_out_rings(struct copier *copier)
{
    if (FIRST.magic != RING_MAGIC)
        return;
    leave_out(copier, ADDRESS_OF(&ram_trace_ring), sizeof ram_trace_ring);
    leave_out(copier, ADDRESS_OF(slot_in(&FIRST, FIRST.start)),
              (uint32_t)(FIRST.end - FIRST.start) * RAM_TRACE_CORES);
    uint32_t kernel = ADDRESS_OF(FIRST.link.kernel);
    if (is_pointer(kernel) && WORD_AT(kernel) == KERNEL_MAGIC)
        leave_out(copier, kernel, sizeof(struct kernel));
}

/* Keeps what matters most first. Either stack pointer may be 0. Returns whether it ran out of
 * room. */
LOCAL uint32_t keep_memory(uint32_t sp, uint32_t task_sp)
{
    struct copier copier;
    copier.own[0].start = ADDRESS_OF(&CRASH);
    copier.own[0].size = sizeof CRASH;
    copier.own_count = 1U;
    copier.first_link = UINT32_MAX;
    copier.last_link = 0U;
    copier.is_full = 0U;
    keep_stack(&copier, sp, RAM_TRACE_CRASH_BYTES / 4U);
    keep_stack(&copier, task_sp, RAM_TRACE_CRASH_BYTES / 4U);
    for (uint32_t i = 0U; i < KEPT_RANGES; i++)
        if (is_ram(ram_trace_kept[i].start, ram_trace_kept[i].size))
            keep_range(&copier, ram_trace_kept[i].start, ram_trace_kept[i].size);
    leave_out_rings(&copier);
    keep_running_task(&copier, task_sp ? task_sp : sp);
    keep_tasks(&copier, 0U);
    keep_referrers(&copier);
    /* One of a task's pointers is its stack pointer. The rounds share the room among the tasks. */
    for (uint32_t depth = 160U; depth <= 640U; depth *= 2U)
        keep_tasks(&copier, depth);
    keep_stack(&copier, task_sp, RAM_TRACE_CRASH_BYTES / 2U);
    keep_stack(&copier, sp, RAM_TRACE_CRASH_BYTES / 2U);
    keep_range(&copier, 0U, UINT32_MAX);
    return copier.is_full;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_crash_keep(const volatile void *address, size_t size)
{
    if (!size || !is_ram(ADDRESS_OF(address), size))
        return RAM_TRACE_ERROR_ARGUMENT;
    uint32_t state = lock();
    uint32_t at = 0U;
    while (at < KEPT_RANGES && ram_trace_kept[at].size &&
           ram_trace_kept[at].start != ADDRESS_OF(address))
        at++;
    if (at < KEPT_RANGES) {
        ram_trace_kept[at].start = ADDRESS_OF(address);
        ram_trace_kept[at].size = size;
    }
    unlock(state);
    return at < KEPT_RANGES ? RAM_TRACE_OK : RAM_TRACE_ERROR_FULL;
}

/* ---- The crash record: the processor ----
 *
 * ram_trace_take_crash_() stores the registers without using the stack, moves to the record's own
 * stack, and calls take_crash(). The first crash of a boot is the one that is kept. */

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

/* A handler that comes second may be on another core, which must leave the stack to the first. */
#define LATE_HANDLER_SPINS (MULTICORE ? 0x4000000 : 1)

LOCAL void take_crash(uint32_t entry);

#define TAKE_OPERANDS                                                                              \
    "i"(&CRASH), "i"(offsetof(struct crash, header.registers)), "i"(RAM_TRACE_CRASH_STACK),        \
        "i"(&ram_trace_crash_marker), "i"(take_crash), "i"(LATE_HANDLER_SPINS)

#ifdef __riscv

#define CRASH_PROCESSOR 2U

#ifdef __riscv_32e
#define UPPER_REGISTERS ""
#else
#define UPPER_REGISTERS ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#endif

volatile uint32_t ram_trace_crash_spill_[3];

/* On entry, the spill has a handler's t1 and then the entry; mstatus joins them. mscratch has a
 * handler's t0. The
 * CSR instructions are spelled as .insn for the reason that ports/rv32.h gives. */
/* clang-format off */
RAM_TRACE_NAKED_ __attribute__((used)) void ram_trace_take_crash_(void)
{
    __asm__ volatile(
        ".insn i 0x73, 7, t1, x8, 0x300\n"      /* csrrci mstatus, MIE */
        "lui t0, %%hi(%6+8)\n"
        "sw t1, %%lo(%6+8)(t0)\n"
        "lui t0, %%hi(%3)\n"
        "lw t0, %%lo(%3)(t0)\n"
        "li t1, " TEXT(TAKEN_THIS_BOOT) "\n"
        "beq t0, t1, 2f\n"
        "lui t0, %%hi(%3)\n"
        "sw t1, %%lo(%3)(t0)\n"
        "lui t0, %%hi(%0+%1)\n"
        "addi t0, t0, %%lo(%0+%1)\n"
        ".irp n,1,2,3,4,7,8,9,10,11,12,13,14,15" UPPER_REGISTERS "\n"
        "sw x\\n, 4*\\n(t0)\n"
        ".endr\n"
        "mv s0, t0\n"
        "lui t0, %%hi(%6)\n"
        "addi t0, t0, %%lo(%6)\n"
        "lw s1, 4(t0)\n"
        "lw t1, 8(t0)\n"
        "sw t1, 132(s0)\n"
        "lui sp, %%hi(%0+%2)\n"
        "addi sp, sp, %%lo(%0+%2)\n"
        "mv a0, s1\n"
        "call %4\n"
        "mv t0, s1\n"
        "li t1, " TEXT(ENTRY_CALL) "\n"
        "bgtu t0, t1, 4f\n"
        "lw ra, 4(s0)\n"
        "lw sp, 8(s0)\n"
        "lw s1, 36(s0)\n"
        "lw t1, 132(s0)\n"
        "lw s0, 32(s0)\n"
        "1: andi t1, t1, 8\n"
        ".insn i 0x73, 2, x0, t1, 0x300\n"      /* csrs mstatus */
        "ret\n"
        "2: lui t1, %%hi(%6)\n"                 /* there is a record already */
        "addi t1, t1, %%lo(%6)\n"
        "lw t0, 4(t1)\n"
        "lw t1, 8(t1)\n"
        "li t2, " TEXT(ENTRY_CALL) "\n"
        "bleu t0, t2, 1b\n"
        "li t1, %5\n"
        "3: addi t1, t1, -1\n"
        "bnez t1, 3b\n"
        "4: lui sp, %%hi(%0+%2)\n"
        "addi sp, sp, %%lo(%0+%2)\n"
        "jalr t0\n"
        "5: j 5b\n"
        :: TAKE_OPERANDS, "i"(ram_trace_crash_spill_));
}

#define ENTER(entry)                                                                         \
    __asm__ volatile(                                                                              \
        "lui t0, %%hi(%0+4)\n"                                                                     \
        "li t1, " TEXT(entry) "\n"                                                                 \
        "sw t1, %%lo(%0+4)(t0)\n"                                                                  \
        "tail %1\n"                                                                                \
        :: "i"(ram_trace_crash_spill_), "i"(ram_trace_take_crash_))
/* clang-format on */

#define READ_CSR(number, to)                                                                       \
    do {                                                                                           \
        uint32_t value;                                                                            \
        __asm__ volatile(".insn i 0x73, 2, %0, x0, " #number : "=r"(value));                       \
        (to) = value;                                                                              \
    } while (0)

LOCAL void write_back(uint32_t start, uint32_t size)
{
    (void)start;
    (void)size;
    __asm__ volatile("fence" ::: "memory");
}

/* Completes the registers, and returns the header's flags. */
INLINE uint32_t read_processor(uint32_t entry)
{
    READ_CSR(0x340, REGISTERS.x3_to_x31[2]); /* t0, from mscratch */
    REGISTERS.x3_to_x31[3] = ram_trace_crash_spill_[0];
    REGISTERS.pc = ADDRESS_OF(entry == ENTRY_HOOK ? ram_trace_fault : ram_trace_crash);
    READ_CSR(0x341, REGISTERS.mepc);
    READ_CSR(0x342, REGISTERS.mcause);
    READ_CSR(0x343, REGISTERS.mtval);
    READ_CSR(0x305, REGISTERS.mtvec);
    return sizeof UPPER_REGISTERS > 1U ? 0U : CRASH_RV32E;
}

#define open_memory() 0U
#define close_memory(state) ((void)(state))
#define needs_current_stack(entry) 1
#define task_stack_pointer() 0U

#else

#define CRASH_PROCESSOR 1U

#define SCB_CCR WORD_AT(0xE000ED14U)
#define SCB_CFSR WORD_AT(0xE000ED28U)
#define SCB_HFSR WORD_AT(0xE000ED2CU)
#define SCB_MMFAR WORD_AT(0xE000ED34U)
#define SCB_BFAR WORD_AT(0xE000ED38U)
#define SCB_CPACR WORD_AT(0xE000ED88U)
#define MPU_TYPE WORD_AT(0xE000ED90U)
#define MPU_CTRL WORD_AT(0xE000ED94U)
#define FPU_FPCCR WORD_AT(0xE000EF34U)
#define FPU_FPCAR WORD_AT(0xE000EF38U)
#define SCB_DCCMVAC WORD_AT(0xE000EF68U)
#define CCR_DATA_CACHE 0x10000U
#define CPACR_FPU 0x100000U
#define FPCCR_LAZY_SAVE 1U
#define FPU_FRAME_BYTES 72U
#define XPSR_THUMB 0x01000000U
#define XPSR_EXCEPTION 0x1FFU
#define CONTROL_UNPRIVILEGED 1U
#define RETURN_TO_TASK 0xCU /* in EXC_RETURN: thread mode, on the process stack */
#define CACHE_LINE_BYTES 32U
#define IS_MAINLINE (__ARM_ARCH_ISA_THUMB == 2)

/* The record's stack may lie below the limits of ARMv8-M. r2 points at REGISTERS. */
/* clang-format off */
#if __ARM_ARCH >= 8
#define SAVE_LIMITS "mrs r3, msplim\n str r3, [r2, #64]\n mrs r3, psplim\n str r3, [r2, #68]\n"
#define CLEAR_LIMITS "movs r3, #0\n msr msplim, r3\n msr psplim, r3\n"
#define RESTORE_LIMITS "ldr r3, [r2, #64]\n msr msplim, r3\n ldr r3, [r2, #68]\n msr psplim, r3\n"
#else
#define SAVE_LIMITS "movs r3, #0\n str r3, [r2, #64]\n str r3, [r2, #68]\n"
#define CLEAR_LIMITS ""
#define RESTORE_LIMITS ""
#endif

/* On entry, r0 is the address of the function that came here, and r1 is the entry. Only the
 * instructions of a Cortex-M0 are used. */
RAM_TRACE_NAKED_ __attribute__((used)) void ram_trace_take_crash_(void)
{
    __asm__ volatile(
        ".syntax unified\n"
        "mrs r2, primask\n"
        "cpsid i\n"
        "mov r12, r2\n"
        "ldr r2, 7f\n"
        "ldr r2, [r2]\n"
        "ldr r3, 8f\n"
        "cmp r2, r3\n"
        "beq 2f\n"
        "ldr r2, 7f\n"
        "str r3, [r2]\n"
        "ldr r2, 6f\n"
        ".irp n,4,5,6,7,8,9,10,11\n"
        "mov r3, r\\n\n"
        "str r3, [r2, #4*(\\n-4)]\n"
        ".endr\n"
        "mov r3, sp\n str r3, [r2, #32]\n"
        "mov r3, lr\n str r3, [r2, #36]\n"
        "str r0, [r2, #40]\n"
        "mrs r3, xpsr\n str r3, [r2, #44]\n"
        "mrs r3, msp\n str r3, [r2, #48]\n"
        "mrs r3, psp\n str r3, [r2, #52]\n"
        "mrs r3, control\n str r3, [r2, #56]\n"
        "mov r3, r12\n str r3, [r2, #60]\n"
        SAVE_LIMITS
        CLEAR_LIMITS
        "ldr r3, 9f\n"
        "mov sp, r3\n"
        "mov r4, r1\n"
        "mov r0, r1\n"
        "bl %c4\n"
        "mov r1, r4\n"
        "cmp r1, #" TEXT(ENTRY_CALL) "\n"
        "bhi 4f\n"
        "ldr r2, 6f\n"
        "ldr r4, [r2]\n"
        "ldr r3, [r2, #32]\n mov sp, r3\n"
        "ldr r3, [r2, #36]\n mov lr, r3\n"
        "ldr r3, [r2, #60]\n mov r12, r3\n"
        RESTORE_LIMITS
        "1: msr primask, r12\n"
        "bx lr\n"
        "2: cmp r1, #" TEXT(ENTRY_CALL) "\n"    /* there is a record already */
        "bls 1b\n"
        "ldr r3, 10f\n"
        "3: subs r3, #1\n"
        "bne 3b\n"
        CLEAR_LIMITS
        "4: ldr r3, 9f\n"
        "mov sp, r3\n"
        "blx r1\n"
        "5: b 5b\n"
        ".balign 4\n"
        "6: .word %c0+%c1\n"
        "7: .word %c3\n"
        "8: .word " TEXT(TAKEN_THIS_BOOT) "\n"
        "9: .word %c0+%c2\n"
        "10: .word %c5\n"
        :: TAKE_OPERANDS);
}

#define ENTER(entry) __asm__ volatile(RAM_TRACE_ENTER_CODE_ :: "i"(entry), "i"(ram_trace_take_crash_))
/* clang-format on */

/* Only privileged code can reach the system registers. */
INLINE int is_privileged(void)
{
    return (REGISTERS.xpsr & XPSR_EXCEPTION) || !(REGISTERS.control & CONTROL_UNPRIVILEGED);
}

/* A reset loses what is only in the data cache of a Cortex-M7. */
LOCAL void write_back(uint32_t start, uint32_t size)
{
    __asm__ volatile("dsb" ::: "memory");
    if (!IS_MAINLINE || !is_privileged() || !(SCB_CCR & CCR_DATA_CACHE))
        return;
    for (uint32_t at = start & ~(CACHE_LINE_BYTES - 1U); at < start + size; at += CACHE_LINE_BYTES)
        SCB_DCCMVAC = at;
    __asm__ volatile("dsb" ::: "memory");
}

/* Turns the MPU off, since it may guard the ends of stacks. Returns what close_memory() needs. */
INLINE uint32_t open_memory(void)
{
    uint32_t state = is_privileged() && MPU_TYPE ? MPU_CTRL : 0U;
    if (state)
        MPU_CTRL = 0U;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    return state;
}

INLINE void close_memory(uint32_t state)
{
    if (state)
        MPU_CTRL = state;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
}

/* Completes the registers, and returns the header's flags. */
INLINE uint32_t read_processor(uint32_t entry)
{
    (void)entry;
    REGISTERS.xpsr = REGISTERS.xpsr | XPSR_THUMB; /* which reads as 0 */
    if (!is_privileged())
        return CRASH_UNPRIVILEGED;
    if (!IS_MAINLINE)
        return 0U;
    REGISTERS.mmfar = SCB_MMFAR;
    REGISTERS.bfar = SCB_BFAR;
    REGISTERS.cfsr = SCB_CFSR;
    REGISTERS.hfsr = SCB_HFSR;
#ifdef __ARM_FP
    if (SCB_CPACR & CPACR_FPU) {
        /* The first use of the FPU fills in the exception frame, which an overflow may have put
         * outside RAM or inside the record. */
        uint32_t frame = FPU_FPCAR;
        if (!is_ram(frame, FPU_FRAME_BYTES) ||
            frame + FPU_FRAME_BYTES - ADDRESS_OF(&CRASH) < sizeof CRASH + FPU_FRAME_BYTES)
            FPU_FPCCR = FPU_FPCCR & ~FPCCR_LAZY_SAVE;
        __asm__ volatile("dsb\n\tisb\n\tvstmia %0, {s0-s31}" ::"r"(REGISTERS.s) : "memory");
        return CRASH_HAS_STATUS | CRASH_HAS_FPU;
    }
#endif
    return CRASH_HAS_STATUS;
}

/* The main stack has nothing of a task that faulted. */
INLINE int needs_current_stack(uint32_t entry)
{
    return entry != ENTRY_HANDLER || (REGISTERS.lr & RETURN_TO_TASK) != RETURN_TO_TASK;
}

#define task_stack_pointer() REGISTERS.psp

#endif

RAM_TRACE_NAKED_ void ram_trace_fault(void)
{
    ENTER(ENTRY_HOOK);
}

RAM_TRACE_NAKED_ void ram_trace_crash(void)
{
    ENTER(ENTRY_CALL);
}

LOCAL void seal_header(uint32_t flags)
{
    CRASH.header.flags = flags;
    CRASH.header_crc = crc_words(0U, &CRASH.header, WORDS(struct crash_header));
    CRASH.magic = CRASH_MAGIC;
    write_back(ADDRESS_OF(&CRASH.magic), ADDRESS_OF(CRASH.pieces) - ADDRESS_OF(&CRASH.magic));
}

INLINE void describe_crash(uint32_t entry)
{
    volatile struct crash_header *header = &CRASH.header;
    header->version = CRASH_VERSION;
    header->length = WORDS(struct crash_header);
    header->processor = CRASH_PROCESSOR;
    header->entry = entry;
#if MULTICORE
    header->core = (uint32_t)RAM_TRACE_CORE_ID();
#else
    header->core = RAM_TRACE_CORE;
#endif
    header->anchor = ADDRESS_OF(ram_trace_take_crash_);
    header->marker_at = ADDRESS_OF(&ram_trace_crash_marker);
    header->id_size = build_id_length();
    for (uint32_t i = 0U; i < sizeof header->id; i++)
        ((volatile uint8_t *)header->id)[i] =
            i < header->id_size ? RAM_TRACE_BUILD_ID_NOTE()[BUILD_ID_AT + i] : 0U;
    CRASH.used = 0U;
    CRASH.pieces_crc = 0U;
    CRASH.discarded = 0U;
}

LOCAL __attribute__((used)) void take_crash(uint32_t entry)
{
    entry = entry > ENTRY_CALL ? ENTRY_HANDLER : entry;
    ram_trace_freeze();
    uint32_t protection = open_memory();
    uint32_t flags = CRASH.magic == CRASH_MAGIC && !CRASH.discarded ? CRASH_REPLACED : 0U;
    if (CRASH.guard != hash_guard()) {
        flags = CRASH_OVERRUN;
        EACH_CORE (core)
            RING_OF(core).magic = 0U;
    }
    flags |= read_processor(entry);
    describe_crash(entry);
    seal_header(flags);
    if (keep_memory(needs_current_stack(entry) ? REGISTERS.sp : 0U, task_stack_pointer()))
        flags |= CRASH_FULL;
    seal_header(flags | CRASH_FINISHED);
    CRASH.guard = hash_guard();
    EACH_REGION (region)
        write_back(region[0], region[1]); /* for the ring */
    close_memory(protection);
}

#endif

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
#if MULTICORE
    uint8_t core;
#endif
    RamTraceResult_t result;
    uint8_t line[LINE_BYTES];
};

#if MULTICORE
#define SAVED_CORE saver->core
#else
#define SAVED_CORE 0U
#endif
#define SAVING RING_OF(SAVED_CORE)

INLINE int is_continuation(uint32_t word)
{
    return word >> 24 == SPECIAL >> 24;
}

INLINE uint32_t kind_of(uint32_t word)
{
    return word >= SPECIAL ? word >> 24 & 15U : 16U;
}

INLINE uint32_t capacity(const volatile struct ring *ring)
{
    return (uint32_t)((ring->end - ring->start) / SLOT_BYTES);
}

INLINE uint32_t head_index(const volatile struct ring *ring)
{
    return (uint32_t)((ring->head - ring->start) / SLOT_BYTES);
}

INLINE uint32_t laps(const volatile struct ring *ring)
{
    return (ring->half_laps + (ring->head != ring->end)) / 2U;
}

INLINE uint32_t timestamp_mask(void)
{
    return UINT32_MAX >> (32U - FIRST.bits);
}

INLINE uintptr_t place_after(const volatile struct ring *ring, uintptr_t place)
{
    return place + SLOT_BYTES == ring->end ? ring->start : place + SLOT_BYTES;
}

INLINE void step(struct saver *saver)
{
    saver->place = place_after(&SAVING, saver->place);
    saver->slots_left--;
}

LOCAL void rewind_walk(struct saver *saver)
{
    saver->place = laps(&SAVING) && SAVING.head != SAVING.end ? SAVING.head : SAVING.start;
    saver->slots_left = laps(&SAVING) ? capacity(&SAVING) : head_index(&SAVING);
    if (saver->slots_left == capacity(&SAVING) && (SAVING.flags & FLAG_RUNNING) &&
        !(SAVING.flags & FLAG_STOP_WHEN_FULL))
        step(saver);
    while (saver->slots_left && is_continuation(slot_in(&SAVING, saver->place)->word))
        step(saver);
    saver->events = 0U;
    saver->high = 0U;
    saver->low = saver->slots_left ? slot_in(&SAVING, saver->place)->value & timestamp_mask() : 0U;
}

/* Advances the iteration's clock to the current event, and returns the ticks that passed. */
INLINE uint32_t advance_clock(struct saver *saver)
{
    uint32_t ticks = (slot_in(&SAVING, saver->place)->value - saver->low) & timestamp_mask();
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
    saver->task = SAVING.task;
    saver->isr = SAVING.isr;
    saver->id = SAVING.half_laps + ((uint32_t)SAVED_CORE << 28);
#if KEEPS_CRASH
    saver->id += has_crash() ? CRASH.header_crc ^ CRASH.pieces_crc : 0U;
#endif
    for (; saver->slots_left; step(saver)) {
        uint32_t word = slot_in(&SAVING, saver->place)->word;
        saver->id = (saver->id ^ word ^ slot_in(&SAVING, saver->place)->value) * 0x9E3779B1U;
        saver->id ^= saver->id >> 15;
        if (is_continuation(word))
            continue;
        saver->events++;
        advance_clock(saver);
        if (is_whole_switch(saver, word) && !task_known++)
            saver->task =
                word << 8 | (slot_in(&SAVING, place_after(&SAVING, saver->place))->word & 0xFFU);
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
    put_number(saver, (uint32_t)(RAM_TRACE_CORE + SAVED_CORE) << 8 | SAVING.flags);
    put_number(saver, SAVING.frequency);
}

/* Turns the block that lies from BLOCK_AT up to `end` into a line, and returns the line's end. */
INLINE uint8_t *put_line(uint8_t *line, uint32_t end, uint32_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *out = line;
    for (const char *prefix = "RTRACE:"; *prefix; prefix++)
        *(volatile uint8_t *)out++ = (uint8_t)*prefix; /* volatile, or this becomes a memcpy */
    out = put_decimal(out, number);
    *out++ = ':';
    for (uint32_t at = BLOCK_AT; at < end; at += 3U) {
        PIN(at); /* or Clang divides to count the rounds */
        uint32_t group = (uint32_t)line[at] << 16 | (uint32_t)line[at + 1U] << 8 | line[at + 2U];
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
        end = put_line(saver->line, saver->at, saver->number);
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
    put_number(saver, SAVING.bits);
    put_number(saver, capacity(&SAVING));
    put_number(saver, laps(&SAVING));
    put_number(saver, head_index(&SAVING));
    put_number(saver, SAVING.continuations);
    put_number(saver, events);
    put_number(saver, SAVING.dropped);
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
    for (; next < FIRST.name_count && saver->at + 7U + RAM_TRACE_NAME_LENGTH <= BLOCK_LIMIT;
         next++) {
        const volatile struct name *name = &FIRST.names[next];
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
            put_number(saver, ((const volatile uint32_t *)&FIRST.link.kernel->saved)[next]);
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
        uint32_t word = slot_in(&SAVING, saver->place)->word;
        uint32_t slots = word < SPECIAL || is_continuation(word) ? 1U : 3U;
        if (saver->at + slots * SLOT_MAX_BYTES > BLOCK_LIMIT)
            break;
        put_number(saver, word ^ previous);
        previous = word < SPECIAL ? word : previous;
        if (is_continuation(word)) {
            put_number(saver, slot_in(&SAVING, saver->place)->value);
            continue;
        }
        put_number(saver, advance_clock(saver));
        saver->events++;
        if (is_whole_switch(saver, word))
            saver->task = slot_in(&SAVING, place_after(&SAVING, saver->place))->value;
        if (changes_isr(word))
            saver->isr = (uint16_t)(word & 0xFFFU);
    }
    /* Only memory that something else has overwritten can have a continuation here. */
    while (saver->slots_left && is_continuation(slot_in(&SAVING, saver->place)->word))
        step(saver);
}

#if KEEPS_CRASH

/* Sends the pieces, as many to a block as fit. A piece that does not fit is split. */
LOCAL __attribute__((noinline)) void send_pieces(struct saver *saver)
{
    uint32_t done = 0U; /* words of the current piece */
    for (uint32_t piece = 0U; piece < CRASH.used && saver->result == RAM_TRACE_OK;) {
        begin_block(saver, BLOCK_CRASH_MEMORY);
        while (piece < CRASH.used && saver->at + 15U <= BLOCK_LIMIT) {
            const volatile uint32_t *words = &CRASH.pieces[piece + 2U];
            put_number(saver, CRASH.pieces[piece] / 4U + done);
            if (CRASH.pieces[piece + 1U] & PIECE_REPEATS) {
                done = piece_count(piece);
                put_number(saver, done * 2U + 1U);
                put_number(saver, words[0]);
            } else {
                uint8_t *count = &saver->line[saver->at++]; /* fewer than 64 words fit */
                for (*count = 0U; done < piece_count(piece) && saver->at + 5U <= BLOCK_LIMIT;
                     *count = (uint8_t)(*count + 2U))
                    put_number(saver, words[done++]);
            }
            if (done == piece_count(piece)) {
                piece = piece_after(piece);
                done = 0U;
            }
        }
        end_block(saver);
    }
}

LOCAL __attribute__((noinline)) void send_crash(struct saver *saver)
{
    uint32_t is_intact =
        CRASH.used <= CRASH_WORDS && CRASH.pieces_crc == crc_words(0U, CRASH.pieces, CRASH.used);
    uint32_t words = 0U;
    for (uint32_t piece = 0U; is_intact && piece < CRASH.used; piece = piece_after(piece))
        words += piece_count(piece);
    for (uint32_t next = 0U; next < WORDS(struct crash_header);) {
        begin_block(saver, BLOCK_CRASH);
        put_number(saver, words);
        put_number(saver, !is_intact);
        put_number(saver, next);
        do
            put_number(saver, ((const volatile uint32_t *)&CRASH.header)[next]);
        while (++next < WORDS(struct crash_header) && saver->at + 5U <= BLOCK_LIMIT);
        end_block(saver);
    }
    if (is_intact)
        send_pieces(saver);
}

#endif

/* The description is sent before the events and again after them, so that the dump survives the
 * loss of any one line. */
LOCAL __attribute__((noinline)) void send_description(struct saver *saver)
{
    fill_image(saver);
    end_block(saver);
    for (uint32_t next = 0U; next < FIRST.name_count;) {
        next = fill_names(saver, next);
        end_block(saver);
    }
    if (SHARED.flags & LIVE_KERNEL)
        FIRST.link.kernel->send_table(saver);
    else if (RAM_TRACE_NOINIT && (SHARED.flags & LIVE_LINKED))
        send_snapshot(saver);
#if KEEPS_CRASH
    if (SAVED_CORE == 0U && has_crash())
        send_crash(saver);
#endif
}

INLINE void send_ring(struct saver *saver)
{
    saver->number = 0U;
    saver->stream_crc = 0U;
    rewind_walk(saver);
    survey(saver);
    fill_info(saver, BLOCK_INFO);
    end_block(saver);
    send_description(saver);
    while (saver->slots_left && saver->result == RAM_TRACE_OK) {
        begin_events(saver);
        fill_events(saver);
        end_block(saver);
    }
    send_description(saver);
    fill_info(saver, BLOCK_END);
    end_block(saver);
}

/* Inline, so that it and its caller share one frame. */
INLINE RamTraceResult_t send_rings(RamTraceWrite_t write, void *context,
                                   RamTraceEncoding_t encoding)
{
    struct saver saver;
    saver.write = write;
    saver.context = context;
    saver.binary = encoding == RAM_TRACE_BINARY;
    saver.result = RAM_TRACE_OK;
#if MULTICORE
    for (saver.core = 0U; saver.core < RAM_TRACE_CORES; saver.core++)
#endif
        send_ring(&saver);
    return saver.result;
}

/* Keeps other tasks from starting or emptying the ring during a dump. */
LOCAL RamTraceResult_t begin_save(void)
{
    uint32_t state = lock();
    RamTraceResult_t result = check_idle();
#if MULTICORE
    if (result == RAM_TRACE_OK && IS_STOPPED()) /* A trigger has not waited for the other cores. */
        control_rings(0, 0);
#endif
    if (result == RAM_TRACE_OK)
        set_shared(LIVE_SAVING, 0U);
    unlock(state);
    return result;
}

LOCAL RamTraceResult_t end_save(RamTraceResult_t result)
{
    uint32_t state = lock();
    set_shared(0U, LIVE_SAVING);
    unlock(state);
    return result;
}

LOCAL RamTraceResult_t export_as(RamTraceWrite_t write, void *context, RamTraceEncoding_t encoding)
{
    RamTraceResult_t result = write ? begin_save() : RAM_TRACE_ERROR_ARGUMENT;
    return result == RAM_TRACE_OK ? end_save(send_rings(write, context, encoding)) : result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_export(RamTraceWrite_t write, void *context)
{
    return export_as(write, context, RAM_TRACE_TEXT);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_export_binary(RamTraceWrite_t write, void *context)
{
    return export_as(write, context, RAM_TRACE_BINARY);
}

/* ---- Streaming: state ----
 *
 * The hooks write at the head of a ring, and ram_trace_stream() reads at its tail. It codes the
 * events into a block, and keeps that block until the sink accepts it. When the ring is full, all
 * events are dropped until it has been drained. It is then emptied, so a gap is never inside it. */

#define STREAM_VERSION 2U
#define STREAM_SYNC 0U
#define STREAM_EVENTS 1U
#define STREAM_ENTRY 5U
#define STREAM_BACKLOG 6U

/* The low two bits of an event's first number are 0 for the exit that matches the latest entry. */
#define CODE_ENTER 1U
#define CODE_EXIT 2U
#define CODE_OTHER 3U
#define NEW_VALUE 0x80U
#define A_IS_RECENT 0x40U
#define B_IS_RECENT 0x80U
#define SMALL_VALUE 0x4000U /* below this, an operand is not worth remembering */
#define SHORT_TICKS (1UL << 19)
#define MOST_TICKS (1UL << 30)
#define CALL_BYTES 9U /* the longest code of a function event after SHORT_TICKS or less */
#define EVENT_BYTES 30U

#define RECENT_BITS 7U
#define OPEN_CALLS 16U
#define MARKS 5U

#define SYNC_BLOCKS 8U          /* at least every so many blocks of events, one is a sync block */
#define MOST_CREDIT 8U          /* a block that is not full costs one credit, */
#define BLOCKS_FOR_CREDIT 4U    /* which this many full ones earn, as does some time */
#define FINE_FREQUENCY 1000000U /* a timestamp this fast moves between any two calls */
#define DESCRIPTION_SHARE 32U
#define LEAST_DESCRIPTION 128U

/* The steps of a description are the image, each name, and each place of the table. */
#define STEP_NONE 0U
#define STEP_IMAGE 1U
#define STEP_NAMES 2U
#define STEP_TABLE (STEP_NAMES + RAM_TRACE_MAX_NAMES)
#define TABLE_PLACES (RAM_TRACE_MAX_NAMES + RAM_TRACE_MAX_OBJECTS)
#define READ_TRIES 4U

#define PHASE_CLOSED 0U
#define PHASE_OPEN 1U
#define PHASE_ENDING 2U

/* No event from this position on is earlier than `time`. Marks carry the wraps of the timestamp
 * that pass between two events. */
struct mark {
    uint64_t time;
    uint64_t since; /* the event before the position is no earlier than this */
    uintptr_t position;
};

/* What a ring's own core and the stream tell each other. */
struct exchange {
    uintptr_t tail;
    uint32_t earlier_events; /* those of this stream that the ring has been emptied of */
    uint32_t gap_dropped;    /* these four are as of the end of a drop */
    uint32_t gap_time;
    uint32_t gap_task;
    uint32_t gap_isr;
    uint32_t last_events; /* the totals of a stream whose ring was reset */
    uint32_t last_dropped;
    uint8_t hold;        /* drop events, as if the ring were full */
    uint8_t asked;       /* the ring is drained, so end the drop */
    uint8_t resumed;     /* that has been done */
    uint8_t has_changes; /* the kernel's changes during the drop are yet to be recorded */
};

/* The stream of one core. */
struct lane {
    /* The coder's memory is zeroed at each sync block. */
    uint32_t open[OPEN_CALLS];
    uint32_t recent[1U << RECENT_BITS];
    uint32_t latest_new;
    uint32_t depth;

    volatile struct exchange shared;
    uint32_t core;
    uint32_t number; /* from here on, the members are zeroed for each stream */

    uintptr_t position; /* of the next event to code */
    uintptr_t head;     /* these three are as of the latest look at the ring */
    uint32_t flags;
    uint32_t ring_dropped;
    uint32_t counted; /* how many of those are in `dropped` */
    uint32_t marks_used;
    uint64_t looked_at;
    uint64_t floor;
    struct mark marks[MARKS];

    uint64_t events;
    uint64_t dropped;
    uint64_t time; /* of the latest event or sync block */
    uint32_t task;
    uint32_t isr;

    uint64_t synced_at;
    uint64_t served_at;
    uint64_t credited_at;
    uint64_t described_at;
    uint32_t backlog_due; /* the number of the block from which on a drop is told again */
    uint32_t blocks;      /* since the latest sync block */
    uint32_t credit;      /* in full blocks */
    uint32_t step;
    uint32_t revision;
    uint32_t description_bytes;
    uint32_t bytes_since;
    uint8_t stopped; /* no event can follow `head` */
    uint8_t waiting; /* for the end of a drop */
    uint8_t must_sync;
    uint8_t owes_overtime;
    uint8_t ended;

    /* The block is in `line` from `first` up to `at`, which is 0 if there is none. */
    uint8_t first;
    uint8_t at;
    uint8_t sealed; /* the length of the line or frame, once it is complete */

    uint8_t line[LINE_BYTES];
};

static struct {
    volatile struct streamer link;
    RamTraceWrite_t write;
    void *context;
    uint64_t clock;      /* the timestamp, with its wraps */
    uint64_t idle;       /* the ticks between a call that had sent everything and the next one */
    uint64_t idle_since; /* UINT64_MAX after a refusal */
    uint64_t late_idle;  /* such ticks after the stop, which `idle` leaves out */
    uint64_t overtime;   /* the other ticks from the stop until the rings were drained */
    uint64_t running_at; /* the latest look before the stop */
    uint32_t id;
    uint32_t frequency; /* these three are copies, since the ring may be set up anew */
    uint32_t bits;
    uint32_t capacity;
    uint32_t turn;
    uint32_t holder;
    uint8_t binary;
    uint8_t phase;
    volatile uint8_t claims[RAM_TRACE_CORES]; /* a call that began on this core is under way */
    struct lane lanes[RAM_TRACE_CORES];
} ram_trace_stream_state;

#define STREAM ram_trace_stream_state
#define LANE_RING RING_OF(lane->core)
#define PLACE_OF(position) ((position) & ~(uintptr_t)1U)

/* Returns the bytes from one position up to a later one. */
INLINE uintptr_t distance(const volatile struct ring *ring, uintptr_t from, uintptr_t to)
{
    return PLACE_OF(to) - PLACE_OF(from) + ((from ^ to) & 1U ? ring->end - ring->start : 0U);
}

/* Returns the number of events since the ring was emptied, modulo 2^32. */
INLINE uint32_t events_written(const volatile struct ring *ring)
{
    return ring->half_laps / 2U * capacity(ring) + head_index(ring) - ring->continuations;
}

/* ---- Streaming: what a ring's own core does, with the lock held ---- */

/* Returns whether an event fits, and lets the hooks write as far as they can after it. */
LOCAL int make_room(uint32_t slots)
{
    volatile struct exchange *shared = &STREAM.lanes[THIS_CORE].shared;
    if (RARELY(shared->has_changes)) {
        shared->has_changes = 0U;
        FIRST.link.kernel->after_gap();
    }
    if (RARELY(RING.flags & (FLAG_STOP_WHEN_FULL | FLAG_FULL))) {
        if (RING.flags & FLAG_FULL)
            return 0;
        set_flags(0U, FLAG_STOP_WHEN_FULL);
    }
    uintptr_t size = RING.end - RING.start;
    uintptr_t used = distance(&RING, shared->tail, head_position(&RING)) + slots * SLOT_BYTES;
    FENCE();
    if (used > size || shared->hold)
        return 0;
    uintptr_t after = RING.head - RING.start + slots * SLOT_BYTES;
    after -= after > size ? size : 0U;
    uintptr_t limit = after < used ? after + size - used : size;
    LIVE.limit = needs_every_event() ? LIMIT_SLOW : (uintptr_t)slot_at(RING.start + limit);
    return 1;
}

INLINE void end_drop(volatile struct exchange *shared, uint32_t events)
{
    shared->earlier_events = shared->earlier_events + events;
    shared->gap_dropped = RING.dropped;
    shared->gap_time = now();
    shared->gap_task = RING.task = LIVE.task;
    shared->gap_isr = RING.isr = current_isr();
    RING.flags = (uint8_t)((RING.flags & ~FLAG_FULL) | FLAG_RUNNING);
    RING.dropped = 0U;
}

/* No hook touches these while the ring is full. */
INLINE void rewind_ring(volatile struct exchange *shared)
{
    RING.half_laps = 0U;
    shared->tail = RING.head = RING.start;
    RING.continuations = 0U;
}

#if MULTICORE
LOCAL void answer_stream(void)
{
    volatile struct exchange *shared = &STREAM.lanes[THIS_CORE].shared;
    if (!shared->asked)
        return;
    uint32_t events = events_written(&RING);
    ask_for_task();
    rewind_ring(shared);
    end_drop(shared, events);
    if (SHARED.snapshot == SNAPSHOT_FRESH)
        SHARED.snapshot = SNAPSHOT_PASSED;
    shared->asked = 0U;
    publish();
    shared->resumed = 1U;
}
#endif

LOCAL void before_empty(void)
{
    volatile struct exchange *shared = &STREAM.lanes[THIS_CORE].shared;
    if (STREAM.link.state == STREAM_OPEN) {
        EACH_CORE (core) {
            volatile struct exchange *each = &STREAM.lanes[core].shared;
            each->last_events = each->earlier_events + events_written(&RING_OF(core));
            each->last_dropped = RING_OF(core).dropped + (each->resumed ? each->gap_dropped : 0U);
        }
    }
    STREAM.link.state = STREAM_NONE;
    shared->tail = RING.start;
    shared->earlier_events = 0U;
    shared->hold = 0U;
    shared->asked = 0U;
    shared->resumed = 0U;
    shared->has_changes = 0U;
}

/* ---- Streaming: blocks ---- */

/* A table of 1 KiB makes the CRC twice as fast as crc_byte(). Its entries are linear in the bits of
 * their index. */
#define CRC_2(crc) (crc), (crc) ^ 0x77073096U
#define CRC_4(crc) CRC_2(crc), CRC_2((crc) ^ 0xEE0E612CU)
#define CRC_8(crc) CRC_4(crc), CRC_4((crc) ^ 0x076DC419U)
#define CRC_16(crc) CRC_8(crc), CRC_8((crc) ^ 0x0EDB8832U)
#define CRC_32(crc) CRC_16(crc), CRC_16((crc) ^ 0x1DB71064U)
#define CRC_64(crc) CRC_32(crc), CRC_32((crc) ^ 0x3B6E20C8U)
#define CRC_128(crc) CRC_64(crc), CRC_64((crc) ^ 0x76DC4190U)

INLINE uint32_t crc_of(const uint8_t *at, const uint8_t *end)
{
    static const uint32_t table[256] = {CRC_128(0U), CRC_128(0xEDB88320U)};
    uint32_t crc = UINT32_MAX;
    for (const uint8_t *words_end = end - (size_t)(end - at) % 4U; at != words_end; at += 4) {
        crc ^= at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
        crc = crc >> 8 ^ table[crc & 0xFFU];
        crc = crc >> 8 ^ table[crc & 0xFFU];
        crc = crc >> 8 ^ table[crc & 0xFFU];
        crc = crc >> 8 ^ table[crc & 0xFFU];
    }
    while (at != end)
        crc = crc >> 8 ^ table[(crc ^ *at++) & 0xFFU];
    return ~crc;
}

INLINE uint8_t *code_number(uint8_t *out, uint32_t number)
{
    for (; number >= 0x80U; number >>= 7)
        *out++ = (uint8_t)(number | 0x80U);
    *out++ = (uint8_t)number;
    return out;
}

LOCAL __attribute__((noinline)) void lane_add_number(struct lane *lane, uint32_t number)
{
    lane->at = (uint8_t)(code_number(lane->line + lane->at, number) - lane->line);
}

LOCAL __attribute__((noinline)) void lane_add_byte(struct lane *lane, uint32_t byte)
{
    lane->line[lane->at++] = (uint8_t)byte;
}

LOCAL void add_wide(struct lane *lane, uint64_t number)
{
    uint32_t low = (uint32_t)number;
    for (uint32_t high = (uint32_t)(number >> 32); high; high >>= 7) {
        lane_add_byte(lane, low | 0x80U);
        low = low >> 7 | high << 25;
    }
    lane_add_number(lane, low);
}

LOCAL void open_block(struct lane *lane, uint32_t type)
{
    lane->first = STREAM.binary ? 2U : BLOCK_AT;
    lane->at = (uint8_t)(lane->first + 1U); /* after the length */
    lane_add_byte(lane, STREAM_VERSION << 4 | type);
    for (uint32_t shift = 8U; shift < 32U; shift += 8U)
        lane_add_byte(lane, STREAM.id >> shift);
    lane_add_number(lane, lane->number);
    lane_add_byte(lane, RAM_TRACE_CORE + lane->core);
    add_wide(lane, lane->events);
}

LOCAL void open_sync(struct lane *lane, uint32_t type, uint32_t dropping)
{
    open_block(lane, type);
    lane_add_number(lane, (lane->flags & ~(FLAG_FULL | FLAG_STOP_WHEN_FULL)) | dropping);
    lane_add_number(lane, STREAM.frequency);
    lane_add_number(lane, STREAM.bits);
    lane_add_number(lane, RAM_TRACE_CORES);
    lane_add_number(lane, STREAM.capacity);
    add_wide(lane, lane->time);
    add_wide(lane, lane->dropped);
    add_wide(lane, lane->number ? STREAM.idle : 0U);
    lane_add_number(lane, lane->task);
    lane_add_number(lane, lane->isr);
    clear_words(lane->open, OPEN_CALLS);
    for (volatile uint32_t *at = lane->recent; at != lane->recent + WORDS(lane->recent); at += 4) {
        at[0] = 0U;
        at[1] = 0U;
        at[2] = 0U;
        at[3] = 0U;
    }
    lane->latest_new = 0U;
    lane->depth = 0U;
    lane->synced_at = lane->time;
    lane->blocks = 0U;
    lane->must_sync = 0U;
}

LOCAL void seal_lane(struct lane *lane)
{
    uint8_t *line = lane->line;
    line[lane->first] = (uint8_t)(lane->at + 4U - lane->first);
    uint32_t crc = crc_of(line + lane->first, line + lane->at);
    for (uint32_t shift = 0U; shift < 32U; shift += 8U)
        line[lane->at++] = (uint8_t)(crc >> shift);
    if (lane->first == BLOCK_AT) {
        for (uint32_t at = lane->at; at < LINE_BYTES; at++)
            *(volatile uint8_t *)&line[at] = 0U;
        lane->sealed = (uint8_t)(put_line(line, lane->at, lane->number) - line);
    } else {
        line[0] = 0xB7U;
        line[1] = 'R';
        lane->sealed = lane->at;
    }
}

LOCAL void keep_time(void);

/* Sends the block, if there is one. */
LOCAL RamTraceResult_t flush_lane(struct lane *lane)
{
    if (!lane->at)
        return RAM_TRACE_OK;
    if (!lane->sealed)
        seal_lane(lane);
    RamTraceResult_t result = STREAM.write(STREAM.context, lane->line, lane->sealed);
    if (result == RAM_TRACE_OK) {
        lane->bytes_since += lane->sealed;
        lane->number++;
        lane->sealed = 0U;
        lane->at = 0U;
    }
    keep_time();
    return result;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        RamTraceResult_t refusal = (call);                                                         \
        if (refusal != RAM_TRACE_OK)                                                               \
            return refusal;                                                                        \
    } while (0)

/* ---- Streaming: time, and looking at a ring ---- */

INLINE uint32_t stream_mask(void)
{
    return UINT32_MAX >> (32U - STREAM.bits);
}

/* Returns the first time from `since` on that has this timestamp. */
LOCAL uint64_t unwrapped_after(uint64_t since, uint32_t timestamp)
{
    return since + ((timestamp - (uint32_t)since) & stream_mask());
}

/* Returns the earliest time that the next event can have. */
LOCAL uint64_t earliest_event(const struct lane *lane)
{
    return lane->floor > lane->time ? lane->floor : lane->time;
}

/* Returns the first time with this timestamp that is before neither `since` nor a coded event. */
LOCAL uint64_t time_after_events(uint64_t since, uint32_t timestamp)
{
    EACH_CORE (core) {
        if (since < STREAM.lanes[core].time)
            since = STREAM.lanes[core].time;
    }
    return unwrapped_after(since, timestamp);
}

/* The events count wraps too, if they are more frequent than the calls. Nothing was being sent
 * during those wraps. */
LOCAL void advance_stream_clock(uint32_t timestamp)
{
    uint64_t clock = time_after_events(STREAM.clock, timestamp);
    uint64_t step = clock - STREAM.clock;
    STREAM.idle += step - (step & stream_mask());
    STREAM.clock = clock;
}

/* Returns `time`, or that of the stop if it is earlier. The time of a freeze is not known. */
LOCAL uint64_t until_stop(uint64_t time)
{
    if (!IS_STOPPED() || (FIRST.flags & FLAG_FROZEN))
        return time;
    FENCE();
    uint64_t stop = time_after_events(STREAM.running_at, STREAM.link.stopped_at);
    return stop < time ? stop : time;
}

/* Returns whether 2^-shift seconds have passed. */
LOCAL int has_time_passed(uint64_t since, uint32_t shift)
{
    return STREAM.clock > since + (STREAM.frequency >> shift);
}

/* Returns whether the rings still hold this stream's events. The caller holds the lock. */
INLINE int is_current(void)
{
#if MULTICORE
    if (SHARED.controlled)
        return 0;
    FENCE();
#endif
    return STREAM.link.state == STREAM_OPEN;
}

LOCAL void set_hold(struct lane *lane, uint32_t hold)
{
    uint32_t state = lock();
    if (is_current())
        lane->shared.hold = (uint8_t)hold;
#if MULTICORE
    call_core(lane->core);
#else
    if (!IS_STOPPED())
        LIVE.limit = LIMIT_SLOW;
#endif
    unlock(state);
}

/* Notes that the events from the head on are no earlier than the clock. An older mark is needed
 * only if more than a wrap may lie between the events around it. If too many are, events are
 * dropped, or they would get a wrong time. */
LOCAL void add_mark(struct lane *lane)
{
    struct mark *mark = &lane->marks[lane->marks_used ? lane->marks_used - 1U : 0U];
    if (!lane->marks_used || mark->position != lane->head) {
        if (lane->marks_used == MARKS)
            return;
        if (!lane->marks_used || STREAM.clock - mark->since > stream_mask())
            mark = &lane->marks[lane->marks_used++];
        if (lane->marks_used == MARKS)
            set_hold(lane, 1U);
        mark->position = lane->head;
        mark->since = lane->looked_at;
    }
    mark->time = lane->looked_at = STREAM.clock;
}

LOCAL void pass_marks(struct lane *lane)
{
    while (lane->marks_used && lane->marks[0].position == lane->position) {
        lane->floor = lane->marks[0].time;
        for (uint32_t i = 1U; i < lane->marks_used; i++) {
            volatile struct mark *to = &lane->marks[i - 1U]; /* volatile avoids a memmove */
            to->time = lane->marks[i].time;
            to->since = lane->marks[i].since;
            to->position = lane->marks[i].position;
        }
        if (lane->marks_used-- == MARKS)
            set_hold(lane, 0U);
    }
}

LOCAL void count_drops(struct lane *lane, uint32_t dropped)
{
    lane->dropped += dropped - lane->counted;
    lane->counted = dropped;
}

/* Takes over the state in which a drop has ended. */
LOCAL void pass_gap(struct lane *lane)
{
    FENCE();
    uint32_t dropped = lane->shared.gap_dropped;
    uint32_t state = lock();
    int current = is_current();
    if (current)
        lane->shared.resumed = 0U;
    unlock(state);
    if (!current)
        return;
    count_drops(lane, dropped);
    lane->counted = 0U;
    lane->ring_dropped = 0U;
    lane->flags &= ~FLAG_FULL;
    lane->time = unwrapped_after(earliest_event(lane), lane->shared.gap_time);
    lane->task = lane->shared.gap_task;
    lane->isr = lane->shared.gap_isr;
    lane->position = lane->head = LANE_RING.start;
    lane->waiting = 0U;
    lane->backlog_due = lane->number;
    lane->must_sync = 1U;
}

#if MULTICORE

/* Another core's event can have a timestamp before it is published, so the time counts only if that
 * core is outside the tracer. */
LOCAL void look_at_ring(struct lane *lane)
{
    const struct core *core = &ram_trace_cores[lane->core];
    uint32_t state = lock();
    int current = is_current();
    int stopped = IS_STOPPED();
    uint32_t timestamp = now();
    FENCE();
    int calm = lane->core == THIS_CORE || !core->busy;
    FENCE();
    int resumed = lane->shared.resumed;
    if (current && stopped && calm && !resumed)
        lane->waiting = lane->shared.asked = 0U;
    uint32_t dropped = LANE_RING.dropped;
    FENCE();
    uint32_t flags = LANE_RING.flags;
    FENCE();
    uintptr_t head = core->written;
    FENCE();
    unlock(state);
    advance_stream_clock(timestamp);
    if (!stopped)
        STREAM.running_at = STREAM.clock;
    lane->stopped = current && stopped && calm && !lane->waiting;
    if (current && !lane->waiting) {
        lane->ring_dropped = dropped;
        lane->flags = flags;
        lane->head = head;
    }
    if (current && calm && !lane->waiting)
        add_mark(lane);
    else if (current && calm && !resumed)
        lane->floor = STREAM.clock;
}

LOCAL void ask_to_resume(struct lane *lane)
{
    uint32_t state = lock();
    if (is_current()) {
        lane->waiting = lane->shared.asked = 1U;
        call_core(lane->core);
    }
    unlock(state);
    unlock(lock()); /* in case it is this core */
}

#else

LOCAL void look_at_ring(struct lane *lane)
{
    uint32_t flags = RING.flags; /* If it is full, the head stands still. */
    uint32_t dropped = RING.dropped;
    uint32_t state = lock();
    uintptr_t limit = LIVE.limit;
    uintptr_t head = head_position(&RING);
    uint32_t timestamp = now();
    unlock(state);
    if (limit == LIMIT_STOPPED) {
        flags = RING.flags;
        dropped = RING.dropped;
    }
    advance_stream_clock(timestamp);
    if (limit != LIMIT_STOPPED)
        STREAM.running_at = STREAM.clock;
    lane->stopped = 0U;
    if (!is_current() || lane->waiting || (limit == LIMIT_STOPPED && head != head_position(&RING)))
        return;
    lane->stopped = limit == LIMIT_STOPPED;
    lane->ring_dropped = dropped;
    lane->flags = flags;
    lane->head = head;
    add_mark(lane);
}

/* This takes two steps, so that each masks interrupts as briefly as a hook. */
LOCAL void ask_to_resume(struct lane *lane)
{
    volatile struct exchange *shared = &lane->shared;
    uint32_t events = events_written(&RING);
    uint32_t state = lock();
    if (is_current() && !IS_STOPPED()) {
        shared->earlier_events = shared->earlier_events + events;
        rewind_ring(shared);
        lane->position = lane->head = shared->tail;
    }
    unlock(state);
    state = lock();
    if (is_current() && !IS_STOPPED() && lane->position == RING.start) {
        if (SHARED.flags & LIVE_POLLED)
            ask_for_task();
        end_drop(shared, 0U);
        shared->has_changes = SHARED.flags & LIVE_KERNEL;
        lane->waiting = shared->resumed = 1U;
    }
    unlock(state);
}

#endif

/* With a slow sink, one call can outlast a wrap of the timestamp. This adds marks meanwhile, but
 * does not add to what the call has to send. */
LOCAL void keep_time(void)
{
    if (((now() - (uint32_t)STREAM.clock) & stream_mask()) <= stream_mask() / 16U)
        return;
    EACH_CORE (core) {
        struct lane *lane = &STREAM.lanes[core];
        uintptr_t head = lane->head;
        uint32_t flags = lane->flags;
        uint32_t ring_dropped = lane->ring_dropped;
        uint8_t stopped = lane->stopped;
        look_at_ring(lane);
        lane->head = head;
        lane->flags = flags;
        lane->ring_dropped = ring_dropped;
        lane->stopped &= stopped;
    }
}

/* ---- Streaming: events ---- */

LOCAL __attribute__((noinline)) uint8_t *code_new(struct lane *lane, uint8_t *out, uint32_t value,
                                                  uint32_t place)
{
    uint32_t step = value - lane->latest_new;
    place ^= lane->recent[place] && !(lane->recent[place ^ 1U] && (lane->latest_new & 4U));
    lane->recent[place] = lane->latest_new = value;
    *out++ = (uint8_t)(place | NEW_VALUE);
    return code_number(out, step << 1 ^ (0U - (step >> 31)));
}

/* Codes a value as its place among the recent ones. It can be in either of two places, and a new
 * one takes a free place if it can. */
INLINE uint8_t *code_recent(struct lane *lane, uint8_t *out, uint32_t value)
{
    uint32_t place = bucket_of(value, MULTIPLIER_STEP, RECENT_BITS);
    if (RARELY(lane->recent[place] != value) && lane->recent[place ^= 1U] != value)
        return code_new(lane, out, value, place ^ 1U);
    *out++ = (uint8_t)place;
    return out;
}

INLINE uint8_t *code_call(struct lane *lane, uint32_t *depth, uint8_t *first, uint8_t *out,
                          uint32_t word)
{
    if (lane->open[*depth] == word) {
        *depth = (*depth - 1U) % OPEN_CALLS;
        return out;
    }
    if (RARELY(!(word & 1U))) {
        *first += CODE_EXIT;
    } else {
        *first += CODE_ENTER;
        *depth = (*depth + 1U) % OPEN_CALLS;
        lane->open[*depth] = --word;
    }
    return code_recent(lane, out, word);
}

/* Codes function events for as long as nothing unusual comes, and returns how many. */
LOCAL __attribute__((noinline)) uint32_t code_calls(struct lane *lane, const RamTraceEvent_t *first,
                                                    uint32_t count)
{
    const RamTraceEvent_t *slot = first;
    const RamTraceEvent_t *end = first + count;
    uint8_t *out = lane->line + lane->at;
    const uint8_t *limit = lane->line + BLOCK_LIMIT - CALL_BYTES;
    uint32_t mask = stream_mask();
    uint32_t low = (uint32_t)lane->time;
    uint32_t depth = lane->depth;
    for (; out <= limit && slot != end; slot++) {
        uint32_t word = slot->word;
        uint32_t ticks = (slot->value - low) & mask;
        uint8_t *start = out;
        if (RARELY(word >= SPECIAL))
            break;
        if (RARELY(ticks - 0x20U >= 0x1000U - 0x20U)) {
            if (ticks >= SHORT_TICKS)
                break;
            out = code_number(out, ticks << 2);
        } else {
            *out++ = (uint8_t)(ticks << 2 | 0x80U);
            *out++ = (uint8_t)(ticks >> 5);
        }
        low += ticks;
        out = code_call(lane, &depth, start, out, word);
    }
    lane->depth = depth;
    lane->at = (uint8_t)(out - lane->line);
    lane->time += low - (uint32_t)lane->time;
    return (uint32_t)(slot - first);
}

LOCAL __attribute__((noinline)) uint8_t *code_operand(struct lane *lane, uint8_t *out,
                                                      uint32_t value)
{
    return value < SMALL_VALUE ? code_number(out, value) : code_recent(lane, out, value);
}

/* `slots` is a copy of the event. */
LOCAL void code_other(struct lane *lane, const RamTraceEvent_t *slots, uint32_t count)
{
    uint32_t kind = kind_of(slots[0].word);
    if (count == 1U) {
        lane_add_byte(lane, kind);
        lane_add_number(lane, slots[0].word & 0xFFFFFFU);
        lane->isr = changes_isr(slots[0].word) ? slots[0].word & 0xFFFU : lane->isr;
        return;
    }
    uint32_t a = slots[0].word << 8 | (slots[1].word & 0xFFU);
    uint32_t b = slots[1].value;
    lane_add_byte(lane, kind | (count - 1U) << 4 | (a < SMALL_VALUE ? 0U : A_IS_RECENT) |
                            (b < SMALL_VALUE ? 0U : B_IS_RECENT));
    uint8_t *out = code_operand(lane, code_operand(lane, lane->line + lane->at, a), b);
    lane->at = (uint8_t)(out - lane->line);
    lane_add_number(lane, (slots[1].word >> 16 & 0xFFU) | (slots[1].word & 0xFF00U));
    if (count == 3U) {
        lane_add_number(lane, slots[2].word & 0xFFFFFFU);
        lane_add_number(lane, slots[2].value);
    }
    lane->task = kind == KIND_SWITCH ? b : lane->task;
}

/* A position at the end of the ring stands for the start of the next lap. */
INLINE uintptr_t wrapped(const struct lane *lane, uintptr_t position)
{
    return PLACE_OF(position) == LANE_RING.end ? LANE_RING.start | (~position & 1U) : position;
}

/* Codes one event of any kind. Returns 0 if that needs another block. */
LOCAL int code_event(struct lane *lane, uintptr_t until)
{
    RamTraceEvent_t slots[3];
    uint32_t count = 0U;
    uintptr_t position = lane->position;
    do {
        uintptr_t next = wrapped(lane, position);
        const volatile RamTraceEvent_t *slot = slot_in(&LANE_RING, PLACE_OF(next));
        slots[count].word = slot->word;
        slots[count].value = slot->value;
        if (count && !is_continuation(slots[count].word))
            break;
        position = next + SLOT_BYTES;
    } while (++count < 3U && position != until && slots[0].word >= SPECIAL);

    uint64_t time = unwrapped_after(earliest_event(lane), slots[0].value);
    if (is_continuation(slots[0].word)) { /* Something else has overwritten the ring. */
        lane->position = position;
        return 1;
    }
    if (time - lane->time >= MOST_TICKS) {
        lane->time = time;
        lane->must_sync = 1U;
        return 0;
    }
    if (lane->at + (count == 1U ? CALL_BYTES + 2U : EVENT_BYTES - (count == 2U ? 9U : 0U)) >
        BLOCK_LIMIT)
        return 0;
    uint32_t ticks = (uint32_t)(time - lane->time);
    if (slots[0].word < SPECIAL) {
        uint8_t *out = lane->line + lane->at;
        out = code_call(lane, &lane->depth, out, code_number(out, ticks << 2), slots[0].word);
        lane->at = (uint8_t)(out - lane->line);
    } else {
        lane_add_number(lane, ticks << 2 | CODE_OTHER);
        code_other(lane, slots, count);
    }
    lane->time = time;
    lane->position = position;
    lane->events++;
    return 1;
}

/* Codes events up to a position. Returns 0 if the block became full. */
LOCAL int fill_block(struct lane *lane, uintptr_t until)
{
    while (lane->position != until) {
        uintptr_t next = wrapped(lane, lane->position);
        uintptr_t end = (next ^ until) & 1U ? LANE_RING.end : PLACE_OF(until);
        uint32_t count = 0U;
        if (lane->floor <= lane->time)
            count =
                code_calls(lane, (const RamTraceEvent_t *)((uintptr_t)&LANE_RING + PLACE_OF(next)),
                           (uint32_t)((end - PLACE_OF(next)) / SLOT_BYTES));
        if (count) {
            lane->position = next + (uintptr_t)count * SLOT_BYTES;
            lane->events += count;
        } else if (STREAM.link.state != STREAM_OPEN || !code_event(lane, until)) {
            return 0;
        }
    }
    return 1;
}

/* Does that too, and frees their slots. If the ring was reset meanwhile, it takes them back. */
LOCAL int take_events(struct lane *lane)
{
    if (!lane->at) {
        if (lane->must_sync || ++lane->blocks >= SYNC_BLOCKS ||
            lane->time - lane->synced_at > STREAM.frequency / 4U)
            open_sync(lane, STREAM_SYNC, 0U);
        else
            open_block(lane, STREAM_EVENTS);
    }
    FENCE();
    uint8_t at = lane->at;
    uint64_t events = lane->events;
    uint64_t time = lane->time;
    uintptr_t mark = lane->marks_used ? lane->marks[0].position : lane->head;
    int is_nearer = mark != lane->head && distance(&LANE_RING, lane->position, mark) <
                                              distance(&LANE_RING, lane->position, lane->head);
    int has_room = fill_block(lane, is_nearer ? mark : lane->head);
    FENCE();
    uint32_t state = lock();
    int current = is_current();
    if (current)
        lane->shared.tail = lane->position;
    unlock(state);
    if (!current && STREAM.link.state != STREAM_OPEN) {
        lane->at = at;
        lane->events = events;
        lane->time = time;
    }
    return has_room;
}

/* ---- Streaming: the description ---- */

LOCAL void describe_image(struct lane *lane)
{
    open_block(lane, BLOCK_IMAGE);
    lane_add_number(lane, (uint32_t)ANCHOR);
    lane_add_number(lane, (uint32_t)((uint64_t)ANCHOR >> 32));
    lane_add_number(lane, build_id_length());
    for (uint32_t i = 0U; i < build_id_length(); i++)
        lane_add_byte(lane, RAM_TRACE_BUILD_ID_NOTE()[BUILD_ID_AT + i]);
    lane_add_number(lane, LAST_NAME.kind / NAME_REFUSED);
    lane->step = FIRST.name_count ? STEP_NAMES : STEP_TABLE;
}

/* The names are read without the lock, and the block is given up if one has changed. */
LOCAL void describe_names(struct lane *lane)
{
    uint32_t revision = STREAM.link.revision;
    uint32_t next = lane->step - STEP_NAMES;
    open_block(lane, BLOCK_NAMES);
    for (; next < FIRST.name_count && lane->at + 7U + RAM_TRACE_NAME_LENGTH <= BLOCK_LIMIT;
         next++) {
        const volatile struct name *name = &FIRST.names[next];
        lane_add_byte(lane, name->kind & (NAME_ISR | NAME_CHANGED));
        lane_add_number(lane, name->id);
        for (uint32_t i = 0U; i < RAM_TRACE_NAME_LENGTH && name->text[i]; i++)
            lane_add_byte(lane, (uint8_t)name->text[i]);
        lane_add_byte(lane, 0U);
    }
    FENCE();
    if (revision != STREAM.link.revision)
        lane->at = 0U;
    lane->step = next < FIRST.name_count ? STEP_NAMES + next : STEP_TABLE;
}

/* A copy of an entry of the kernel's table, and the moment at which it held. */
struct reading {
    union {
        struct task task;
        struct object object;
        uint32_t words[WORDS(struct task) + WORDS(struct object)];
    } copy;
    uint32_t flags;
    uint32_t events;
    uint32_t timestamp;
};

/* Returns a number that changes whenever the table does, and is odd during a change. */
LOCAL uint32_t table_version(void)
{
    uint32_t version = STREAM.link.revision + FIRST.link.kernel->saved.table.flags;
    uint32_t changing = 0U;
    FENCE();
    EACH_CORE (core) {
#if MULTICORE
        uint32_t changes = ram_trace_cores[core].changes;
        version += changes;
        changing |= changes & 1U;
#else
        version += RING_OF(core).continuations + RING_OF(core).dropped;
#endif
    }
    FENCE();
    return version << 1 | changing;
}

/* Returns the table as of the last event, or if events are being dropped, as it is now. */
LOCAL const volatile struct table *table_to_send(void)
{
    const volatile struct kernel *kernel = FIRST.link.kernel;
#if MULTICORE
    if (SHARED.snapshot != SNAPSHOT_FRESH)
        return &kernel->now;
#endif
    return IS_STOPPED() && kernel->saved.table.flags ? &kernel->saved.table : &kernel->now;
}

INLINE const volatile struct entry *entry_in(const volatile struct table *table, uint32_t place)
{
    return place < RAM_TRACE_MAX_NAMES ? &table->tasks[place].entry
                                       : &table->objects[place - RAM_TRACE_MAX_NAMES].entry;
}

/* Copies an entry without the lock. Returns whether nothing changed meanwhile. */
LOCAL int read_table_entry(const struct lane *lane, uint32_t place, struct reading *reading)
{
    uint32_t version = table_version();
    const volatile struct table *table = table_to_send();
    uint32_t words = place < RAM_TRACE_MAX_NAMES ? WORDS(struct task) : WORDS(struct object);
    for (uint32_t i = 0U; place < TABLE_PLACES && i < words; i++)
        reading->copy.words[i] = ((const volatile uint32_t *)entry_in(table, place))[i];
    reading->flags = (table->flags & ~TABLE_VALID) | (table->has_states != 0U);
    EACH_CORE (core) {
        if ((RING_OF(core).flags & FLAG_FULL) ||
            (IS_STOPPED() && STREAM.lanes[core].shared.has_changes))
            reading->flags |= TABLE_STALE;
    }
    uint32_t half_laps = LANE_RING.half_laps;
    reading->events = lane->shared.earlier_events + events_written(&LANE_RING);
    reading->timestamp = now();
    return version == table_version() && !(version & 1U) && half_laps == LANE_RING.half_laps;
}

LOCAL uint32_t stack_used_by(uint32_t place, const struct task *task)
{
    const volatile struct kernel *kernel = FIRST.link.kernel;
    const volatile struct task *present = &kernel->now.tasks[place];
    if (table_to_send() != &kernel->now && !is_old(&present->entry))
        return kernel->saved.notes[place].stack_used;
    uint32_t used = present->entry.id == task->entry.id ? measure_stack(task, NULL) : NOT_MEASURED;
    return present->entry.traits && present->entry.id == task->entry.id ? used : NOT_MEASURED;
}

/* Describes the next entry that is in use, or else the end of the table. */
LOCAL void describe_entry(struct lane *lane)
{
    uint32_t first = lane->step - STEP_TABLE;
    uint32_t place = first;
    while (place < TABLE_PLACES && !entry_in(table_to_send(), place)->traits)
        place++;
    struct reading reading;
    uint32_t tries = 0U;
    while (tries < READ_TRIES && !read_table_entry(lane, place, &reading))
        tries++;
    lane->step = place < TABLE_PLACES ? STEP_TABLE + place + 1U : STEP_NONE;
    if (STREAM.link.state == STREAM_NONE ||
        (place < TABLE_PLACES && !reading.copy.task.entry.traits))
        return;
    advance_stream_clock(reading.timestamp);
    uint32_t ahead = reading.events - (uint32_t)lane->events;
    open_block(lane, STREAM_ENTRY);
    lane_add_number(lane, ahead <= STREAM.capacity ? ahead : 0U);
    add_wide(lane, STREAM.phase == PHASE_ENDING ? lane->time : STREAM.clock);
    lane_add_number(lane, tries < READ_TRIES ? reading.flags : reading.flags | TABLE_STALE);
    lane_add_number(lane, first);
    lane_add_number(lane, place);
    lane_add_number(lane, place == TABLE_PLACES ? 0U : 1U + (place >= RAM_TRACE_MAX_NAMES));
    if (place < RAM_TRACE_MAX_NAMES) {
        for (uint32_t i = 0U; i < WORDS(struct task) - 2U; i++) /* without the stack's address */
            lane_add_number(lane, reading.copy.words[i]);
        lane_add_number(lane, stack_used_by(place, &reading.copy.task));
    } else if (place < TABLE_PLACES) {
        for (uint32_t i = 0U; i < WORDS(struct object) - NAME_WORDS; i++)
            lane_add_number(lane, reading.copy.words[i]);
        for (uint32_t i = 0U; i < RAM_TRACE_NAME_LENGTH && lane->at < BLOCK_LIMIT; i++) {
            uint32_t character = reading.copy.object.name[i / 4U] >> i % 4U * 8U & 0xFFU;
            if (character)
                lane_add_byte(lane, character);
        }
    }
}

LOCAL void begin_description(struct lane *lane)
{
    lane->step = STEP_IMAGE;
    lane->revision = STREAM.link.revision;
    lane->described_at = STREAM.clock;
    lane->description_bytes = LEAST_DESCRIPTION;
    lane->bytes_since = 0U;
}

/* Sends the next block of the description. */
LOCAL RamTraceResult_t describe_next(struct lane *lane)
{
    TRY(flush_lane(lane));
    if (lane->step == STEP_IMAGE)
        describe_image(lane);
    else if (lane->step < STEP_TABLE)
        describe_names(lane);
    else if (SHARED.flags & LIVE_KERNEL)
        describe_entry(lane);
    else
        lane->step = STEP_NONE;
    lane->description_bytes += lane->at ? (uint32_t)(lane->at - lane->first) : 0U;
    return flush_lane(lane);
}

/* ---- Streaming: what to send when ---- */

LOCAL void earn_credit(struct lane *lane, uint32_t blocks)
{
    lane->credit += blocks;
    if (lane->credit > MOST_CREDIT * BLOCKS_FOR_CREDIT)
        lane->credit = MOST_CREDIT * BLOCKS_FOR_CREDIT;
}

LOCAL int spend_credit(struct lane *lane)
{
    if (lane->credit < BLOCKS_FOR_CREDIT)
        return 0;
    lane->credit -= BLOCKS_FOR_CREDIT;
    return 1;
}

/* A description is repeated after a change, after much data, and every two seconds. */
LOCAL int needs_description(struct lane *lane)
{
    if (lane->revision != STREAM.link.revision &&
        (lane->bytes_since >= 8U * lane->description_bytes ||
         has_time_passed(lane->described_at, 2U) ||
         (lane->description_bytes < 2U * LEAST_DESCRIPTION && spend_credit(lane))))
        return 1;
    return lane->bytes_since >= DESCRIPTION_SHARE * lane->description_bytes ||
           has_time_passed(lane->described_at + STREAM.frequency, 0U);
}

LOCAL void open_backlog(struct lane *lane, uint64_t time, uint32_t unsent, uint32_t dropped,
                        uint64_t overtime)
{
    open_block(lane, STREAM_BACKLOG);
    add_wide(lane, time);
    lane_add_number(lane, unsent);
    add_wide(lane, lane->dropped + dropped);
    add_wide(lane, STREAM.idle);
    add_wide(lane, overtime);
}

/* Tells of a drop ahead of the events that wait in the ring, since the receiver may stop listening
 * before they have all been sent. */
LOCAL RamTraceResult_t tell_backlog(struct lane *lane)
{
    if (lane->at || lane->waiting || lane->backlog_due - lane->number - 1U < SYNC_BLOCKS)
        return RAM_TRACE_OK;
    uint32_t dropped = LANE_RING.dropped - lane->counted;
    uint32_t unsent =
        lane->shared.earlier_events + events_written(&LANE_RING) - (uint32_t)lane->events;
    uint64_t time = until_stop(time_after_events(STREAM.clock, now()));
    uint32_t state = lock();
    int current = is_current();
    unlock(state);
    if (!current || !dropped)
        return RAM_TRACE_OK;
    lane->backlog_due = lane->number + 1U + SYNC_BLOCKS;
    open_backlog(lane, time, unsent, dropped, 0U);
    return flush_lane(lane);
}

/* Codes the events up to the head, and sends the blocks that become full. */
LOCAL RamTraceResult_t drain_lane(struct lane *lane)
{
    for (pass_marks(lane); lane->position != lane->head && STREAM.link.state == STREAM_OPEN;
         pass_marks(lane)) {
        if (lane->must_sync)
            TRY(flush_lane(lane));
        if (RARELY(LANE_RING.flags & FLAG_FULL))
            TRY(tell_backlog(lane));
        if (take_events(lane))
            continue;
        earn_credit(lane, 1U);
        TRY(flush_lane(lane));
        if (lane->step)
            TRY(describe_next(lane));
    }
    return RAM_TRACE_OK;
}

LOCAL RamTraceResult_t send_sync(struct lane *lane, uint32_t dropping)
{
    TRY(flush_lane(lane));
    open_sync(lane, STREAM_SYNC, dropping);
    return flush_lane(lane);
}

/* Sends no more events than the ring held at the latest look. */
LOCAL RamTraceResult_t serve_lane(struct lane *lane)
{
    if (lane->sealed)
        TRY(flush_lane(lane));
    if (!lane->number && !lane->at)
        TRY(send_sync(lane, 0U));
    for (uint32_t i = 0U; i < MOST_CREDIT && has_time_passed(lane->credited_at, 5U); i++) {
        lane->credited_at += STREAM.frequency >> 5;
        earn_credit(lane, BLOCKS_FOR_CREDIT);
    }
    if (has_time_passed(lane->credited_at, 5U))
        lane->credited_at = STREAM.clock;
    if (!lane->step && !lane->stopped && needs_description(lane))
        begin_description(lane);
    while (lane->step && lane->step < STEP_TABLE)
        TRY(describe_next(lane));
    /* If the timestamp has stopped, time earns no credit. */
    if (lane->position == lane->head && STREAM.clock == lane->served_at &&
        STREAM.frequency >= FINE_FREQUENCY)
        earn_credit(lane, BLOCKS_FOR_CREDIT);
    lane->served_at = STREAM.clock;
    TRY(drain_lane(lane));
    if (STREAM.link.state != STREAM_OPEN || lane->stopped)
        return RAM_TRACE_OK;

    if ((lane->flags & FLAG_FULL) && !lane->waiting)
        ask_to_resume(lane);
    if (lane->waiting && lane->shared.resumed)
        pass_gap(lane);
    if (lane->must_sync)
        TRY(send_sync(lane, 0U));
    while (lane->step)
        TRY(describe_next(lane));
    if (lane->at && spend_credit(lane))
        TRY(flush_lane(lane));
    if (lane->at || earliest_event(lane) - lane->time <= STREAM.frequency / 8U)
        return RAM_TRACE_OK;
    lane->time = lane->floor; /* a heartbeat */
    if (lane->waiting)
        count_drops(lane, lane->ring_dropped);
    return send_sync(lane, lane->waiting ? FLAG_FULL : 0U);
}

/* Finds the time, the task and the interrupt with which a lane starts. */
LOCAL void find_beginning(struct lane *lane)
{
#if MULTICORE
    lane->time = SHARED.started_at & stream_mask();
    lane->task = ram_trace_cores[lane->core].first_task;
    lane->isr = ram_trace_cores[lane->core].first_isr;
#else
    uint32_t state = lock();
    uintptr_t place = RING.head;
    uint32_t timestamp = now();
    lane->task = RING.task;
    lane->isr = RING.isr;
    unlock(state);
    for (uint32_t next = 0U; place - RING.start - SLOT_BYTES < RING.end - RING.start;) {
        place -= SLOT_BYTES;
        uint32_t word = slot_at(place)->word;
        timestamp = slot_at(place)->value;
        lane->task = kind_of(word) == KIND_SWITCH ? word << 8 | (next & 0xFFU) : lane->task;
        lane->isr = changes_isr(word) ? word >> 12 & 0xFFFU : lane->isr;
        next = word;
    }
    lane->time = timestamp & stream_mask();
#endif
}

/* Begins a stream if there is anything to tell. A ring that has wrapped without one, before a reset
 * or in another mode, can only be saved. */
LOCAL void open_lanes(void)
{
    int has_events = 0;
    int has_wrapped = 0;
    uint32_t state = lock();
    EACH_CORE (core) {
        has_events |= RING_OF(core).head != RING_OF(core).start;
        has_wrapped |= RING_OF(core).half_laps != 0U;
#if MULTICORE
        has_wrapped |= !ram_trace_cores[core].written; /* It is from before a reset. */
#endif
    }
    int opens = STREAM.link.state == STREAM_NONE && !has_wrapped && (has_events || !IS_STOPPED());
#if MULTICORE
    opens &= !SHARED.controlled;
#endif
    if (opens)
        STREAM.link.state = STREAM_OPEN;
    unlock(state);
    if (!opens)
        return;
    STREAM.phase = PHASE_OPEN;
    STREAM.idle = STREAM.late_idle = 0U;
    STREAM.frequency = FIRST.frequency;
    STREAM.bits = FIRST.bits;
    STREAM.capacity = capacity(&FIRST);
    STREAM.id = (STREAM.id + 1U + FIRST.build_tag + now() + RAM_TRACE_CORE) * MULTIPLIER_STEP;
    EACH_CORE (core) {
        struct lane *lane = &STREAM.lanes[core];
        for (size_t at = offsetof(struct lane, number); at < offsetof(struct lane, line); at++)
            ((volatile uint8_t *)lane)[at] = 0U;
        lane->position = lane->head = LANE_RING.start;
        lane->flags = LANE_RING.flags;
        lane->credit = MOST_CREDIT * BLOCKS_FOR_CREDIT;
        find_beginning(lane);
        STREAM.clock = STREAM.running_at = STREAM.idle_since = lane->looked_at = lane->time;
        /* What an earlier run left in the buffer helps to tell two boots apart. */
        STREAM.id ^= (STREAM.id >> 15) + slot_in(&LANE_RING, LANE_RING.end - SLOT_BYTES)->value;
        STREAM.id = (STREAM.id + (uint32_t)lane->time) * MULTIPLIER_STEP;
        begin_description(lane);
    }
}

/* Notices that recording has stopped and the rings are drained, or that they were reset. */
LOCAL void check_for_end(void)
{
    int finished = 1;
    EACH_CORE (core)
        finished &= STREAM.lanes[core].stopped;
    if (finished) {
        uint32_t state = lock();
        EACH_CORE (core) {
            const struct lane *lane = &STREAM.lanes[core];
            finished &= lane->position == head_position(&LANE_RING) &&
                        lane->ring_dropped == LANE_RING.dropped;
        }
        finished = finished && IS_STOPPED() && is_current();
        if (finished)
            STREAM.link.state = STREAM_FINISHED;
        unlock(state);
    }
    if (!finished && STREAM.link.state == STREAM_OPEN)
        return;
    FENCE();
    STREAM.phase = PHASE_ENDING;
    uint64_t end = finished ? until_stop(STREAM.clock) : STREAM.clock;
    uint64_t late = STREAM.clock - end;
    STREAM.overtime = late > STREAM.late_idle ? late - STREAM.late_idle : 0U;
    EACH_CORE (core) {
        struct lane *lane = &STREAM.lanes[core];
        uint64_t dropped = lane->dropped;
        count_drops(lane, finished ? lane->ring_dropped : lane->shared.last_dropped);
        if (!finished) /* What a reset has taken from the ring counts as dropped. */
            lane->dropped += lane->shared.last_events - (uint32_t)lane->events;
        if (lane->dropped != dropped)
            lane->time = end;
        lane->owes_overtime = lane->dropped != dropped && STREAM.overtime;
        lane->flags &= finished && (lane->flags & FLAG_FROZEN) ? ~0U : ~FLAG_RUNNING;
        begin_description(lane);
    }
}

LOCAL RamTraceResult_t finish_lane(struct lane *lane)
{
    TRY(flush_lane(lane));
    while (lane->step)
        TRY(describe_next(lane));
    if (lane->owes_overtime) {
        lane->owes_overtime = 0U;
        open_backlog(lane, lane->time, 0U, 0U, STREAM.overtime);
        TRY(flush_lane(lane));
    }
    if (!lane->ended)
        open_sync(lane, BLOCK_END, 0U);
    lane->ended = 1U;
    return flush_lane(lane);
}

/* Serves every lane once. A refused block goes first, and then the next lane has its turn. */
LOCAL RamTraceResult_t take_turns(RamTraceResult_t (*action)(struct lane *lane))
{
    if (STREAM.lanes[STREAM.turn].sealed)
        TRY(flush_lane(&STREAM.lanes[STREAM.turn]));
    EACH_CORE (core) {
        STREAM.turn = STREAM.turn + 1U < RAM_TRACE_CORES ? STREAM.turn + 1U : 0U;
        TRY(action(&STREAM.lanes[STREAM.turn]));
    }
    return RAM_TRACE_OK;
}

LOCAL RamTraceResult_t advance_stream(void)
{
    if (STREAM.phase == PHASE_CLOSED)
        open_lanes();
    if (STREAM.phase == PHASE_OPEN) {
        EACH_CORE (core) {
            struct lane *lane = &STREAM.lanes[core];
            if (lane->waiting && lane->shared.resumed)
                pass_gap(lane);
            look_at_ring(lane);
        }
        if (STREAM.clock > STREAM.idle_since) {
            uint64_t stop = until_stop(STREAM.clock);
            stop = stop > STREAM.idle_since ? stop : STREAM.idle_since;
            STREAM.idle += stop - STREAM.idle_since;
            STREAM.late_idle += STREAM.clock - stop;
        }
        if (RARELY(STREAM.late_idle) && !IS_STOPPED()) { /* The stop was only a pause. */
            STREAM.idle += STREAM.late_idle;
            STREAM.late_idle = 0U;
        }
        STREAM.idle_since = UINT64_MAX;
        TRY(take_turns(serve_lane));
        advance_stream_clock(now());
        STREAM.idle_since = STREAM.clock;
        check_for_end();
    }
    if (STREAM.phase == PHASE_ENDING) {
        TRY(take_turns(finish_lane));
        STREAM.phase = PHASE_CLOSED;
    }
    return RAM_TRACE_OK;
}

LOCAL RamTraceResult_t run_stream(RamTraceWrite_t write, void *context, RamTraceEncoding_t encoding)
{
    if (!(SHARED.flags & LIVE_STREAM))
        return RAM_TRACE_ERROR_STATE;
    STREAM.write = write;
    STREAM.context = context;
    STREAM.binary = encoding == RAM_TRACE_BINARY;
    TRY(advance_stream());
    /* If a stream has ended with a reset, the next one follows at once. */
    return STREAM.phase == PHASE_CLOSED ? advance_stream() : RAM_TRACE_OK;
}

LOCAL void link_stream(void)
{
    STREAM.link.make_room = make_room;
    STREAM.link.before_empty = before_empty;
#if MULTICORE
    STREAM.link.answer = answer_stream;
#endif
    EACH_CORE (core)
        STREAM.lanes[core].core = core;
    uint32_t state = lock();
    EACH_CORE (core)
        STREAM.lanes[core].shared.tail = RING_OF(core).start;
    STREAM.link.context = callback()->context;
    STREAM.link.stopped_at = SHARED.flags & LIVE_POLLED ? now() : callback()->stopped_at;
    FENCE();
    callback()->streamer = &STREAM.link;
    FENCE();
    set_shared(LIVE_STREAMER, 0U);
    unlock(state);
}

LOCAL RamTraceResult_t enter_stream(void)
{
    if (!(SHARED.flags & LIVE_READY))
        return RAM_TRACE_ERROR_STATE;
    uint32_t state = lock();
#if MULTICORE
    /* Each core claims the stream before it looks at the others' claims, so at most one gets it. */
    uint32_t own = THIS_CORE;
    int busy = STREAM.claims[own];
    if (!busy) {
        STREAM.claims[own] = 1U;
        FENCE();
        EACH_CORE (core)
            busy |= core != own && STREAM.claims[core];
        STREAM.claims[own] = !busy;
    }
    if (!busy)
        STREAM.holder = own;
#else
    int busy = STREAM.claims[0];
    STREAM.claims[0] = 1U;
#endif
    unlock(state);
    if (busy)
        return RAM_TRACE_ERROR_BUSY;
    if (!(SHARED.flags & LIVE_STREAMER))
        link_stream();
    return RAM_TRACE_OK;
}

LOCAL RamTraceResult_t leave_stream(RamTraceResult_t result)
{
    FENCE();
    STREAM.claims[STREAM.holder] = 0U;
    return result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_stream(RamTraceWrite_t write, void *context,
                                                  RamTraceEncoding_t encoding)
{
    if (!write || (uint32_t)encoding > RAM_TRACE_BINARY)
        return RAM_TRACE_ERROR_ARGUMENT;
    TRY(enter_stream());
    /* A dump that is under way may be using the same sink. */
    return leave_stream(SHARED.flags & LIVE_SAVING ? RAM_TRACE_ERROR_BUSY
                                                   : run_stream(write, context, encoding));
}

/* ---- Replies: lines of text for the benchmark and the commands ---- */

struct reply {
    uint32_t length;
    uint8_t text[LINE_BYTES];
};

COLD void say(struct reply *reply, const char *text)
{
    while (*text && reply->length < LINE_BYTES - 1U)
        reply->text[reply->length++] = (uint8_t)*text++;
}

COLD void say_number(struct reply *reply, const char *label, uint32_t number)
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

COLD void say_per_call(struct reply *reply, const char *label, uint32_t ticks)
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
    RamTraceMode_t mode = current_mode();
    set_mode(RAM_TRACE_MODE_WRAP);
    ram_trace_start(1U);
    uint32_t active = time_calls(traced_call);
    ram_trace_reset();
    set_mode(mode);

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
    say_number(&reply, " clock_hz=", FIRST.frequency);
    return result == RAM_TRACE_OK ? send_reply(&reply, write, context) : result;
}

/* ---- The service and its commands ---- */

LOCAL __attribute__((noinline)) int same_text(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Returns the slot of the sink with this name, or else the first free slot, or else NULL. */
LOCAL __attribute__((noinline)) const RamTraceSink_t **find_sink(const char *name)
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
        result = send_rings(sink->write, sink->context, encoding);
        RamTraceResult_t ended = sink->end ? sink->end(sink->context, result) : RAM_TRACE_OK;
        result = result == RAM_TRACE_OK ? ended : result;
    }
    return end_save(result);
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_save(const char *name)
{
    return ram_trace_service_save_as(name, NULL, RAM_TRACE_TEXT);
}

/* The stream that the shell has asked for. */
static struct {
    const RamTraceSink_t *volatile sink;
    RamTraceEncoding_t encoding;
    RamTraceMode_t mode; /* to go back to at its end */
} ram_trace_shell_stream;

#define SHELL ram_trace_shell_stream

LOCAL RamTraceResult_t start_shell_stream(const char *name, RamTraceEncoding_t encoding)
{
    const RamTraceSink_t **slot = name ? find_sink(name) : ram_trace_sinks;
    const RamTraceSink_t *sink = slot ? *slot : NULL;
    if (!sink || SHELL.sink)
        return sink ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_ERROR_NOT_FOUND;
    RamTraceResult_t result = SHARED.flags & LIVE_SAVING ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_OK;
    if (result == RAM_TRACE_OK && sink->begin)
        result = sink->begin(sink->context, NULL);
    if (result != RAM_TRACE_OK)
        return result;
    ram_trace_reset();
    SHELL.mode = current_mode();
    SHELL.encoding = encoding;
    set_mode(RAM_TRACE_MODE_STREAM);
    result = ram_trace_start(1U);
    FENCE();
    SHELL.sink = sink;
    return result;
}

RAM_TRACE_QUIET RamTraceResult_t ram_trace_service_stream(void)
{
    RamTraceResult_t result = enter_stream();
    if (result != RAM_TRACE_OK)
        return result;
    STREAM.link.command = start_shell_stream;
    const RamTraceSink_t *sink = SHELL.sink;
    if (sink)
        result = run_stream(sink->write, sink->context, SHELL.encoding);
    if (sink && STREAM.phase == PHASE_CLOSED) {
        uint32_t state = lock();
        int ended = IS_STOPPED() && (STREAM.link.state == STREAM_FINISHED || is_empty());
        if (ended)
            apply_mode(SHELL.mode);
        unlock(state);
        if (ended) {
            result = sink->end ? sink->end(sink->context, result) : result;
            SHELL.sink = NULL;
        }
    }
    return leave_stream(result);
}

LOCAL void say_status(struct reply *reply)
{
    static const char *const modes[] = {" mode=wrap", " mode=stop-when-full", " mode=stream"};
    uint32_t full = FLAG_FULL;
    uint32_t used = 0U;
    uint32_t wraps = 0U;
    uint32_t dropped = 0U;
    EACH_CORE (core) {
        const volatile struct ring *ring = &RING_OF(core);
        full &= ring->flags;
        used += laps(ring) ? capacity(ring) : head_index(ring);
        wraps += laps(ring);
        dropped += ring->dropped;
    }
    say(reply, FIRST.flags & FLAG_FROZEN ? "frozen"
               : full                    ? "full"
               : IS_STOPPED()            ? "stopped"
                                         : "running");
    say(reply, modes[current_mode()]);
    say_number(reply, " used=", used);
    say_number(reply, " capacity=", capacity(&FIRST) * RAM_TRACE_CORES);
    say_number(reply, " wraps=", wraps);
    say_number(reply, " dropped=", dropped);
}

LOCAL const char *explain(RamTraceResult_t result)
{
    if (result == RAM_TRACE_OK)
        return "ok";
    if (result == RAM_TRACE_ERROR_ARGUMENT)
        return "error: use status|start|stop|reset|sinks|bench|save[-binary] SINK [TARGET]|"
               "stream[-binary] [SINK]";
    if (result == RAM_TRACE_ERROR_STATE)
        return "error: not initialised";
    if (result == RAM_TRACE_ERROR_BUSY)
        return "error: busy; run 'trace stop' first";
    if (result == RAM_TRACE_ERROR_NOT_FOUND)
        return "error: no such sink; see 'trace sinks'";
    return "error: the sink failed; the ring is kept, so try again";
}

/* A firmware that calls ram_trace_stream() itself has chosen the sink. */
INLINE RamTraceResult_t command_stream(const char *sink, RamTraceEncoding_t encoding)
{
    if (streamer() && streamer()->command)
        return streamer()->command(sink, encoding);
    return !sink && (SHARED.flags & LIVE_STREAM) ? ram_trace_start(1U) : RAM_TRACE_ERROR_STATE;
}

INLINE int is_stream_verb(const char *verb)
{
    return same_text(verb, "stream") || same_text(verb, "stream-binary");
}

/* This is not inline, so that its buffer is not on the stack during a dump. */
COLD RamTraceResult_t answer(const char *verb, RamTraceResult_t result, RamTraceWrite_t write,
                             void *context)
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
    } else if (result == RAM_TRACE_ERROR_STATE && is_stream_verb(verb) &&
               (SHARED.flags & LIVE_READY)) {
        say(&reply, "error: the firmware does not call ram_trace_service_stream()");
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
    else if (argv && argc <= 2 && is_stream_verb(verb))
        result = command_stream(argc == 2 ? argv[1] : NULL,
                                same_text(verb, "stream") ? RAM_TRACE_TEXT : RAM_TRACE_BINARY);
    else if (argc != 1)
        verb = "";
    else if (same_text(verb, "status"))
        result = SHARED.flags & LIVE_READY ? RAM_TRACE_OK : RAM_TRACE_ERROR_STATE;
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
