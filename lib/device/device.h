/* device.h: what is known of a device that has stopped: its program, its memory and its registers.
 *
 * Every kind of input fills this one struct (postmortem/load.h), and everything else reads it.
 * value.h gives typed values in it, variable.h finds variables and types by name, and location.h
 * evaluates DWARF expressions. */
#ifndef MT_DEVICE_DEVICE_H
#define MT_DEVICE_DEVICE_H

#include "base/intern.h"
#include "crash/fault_status.h"
#include "crash/registers.h"
#include "debug/debug.h"
#include "ring/memory.h"

/* The program outlives its devices, so that many dumps share it. */
struct mt_program {
    const char *path;
    enum mt_processor processor;
    struct mt_image *image;
    struct mt_debug *debug;
};

/* The caller sets the first three members, and zeroes the rest. */
struct mt_device {
    struct mt_context *context;
    const struct mt_program *program;
    const char *name; /* of the input, for messages */

    const char *kind; /* "core", "ram", "hex", "printout" or "crash_record" */
    struct mt_memory memory;
    /* Those of the code that the processor was in, which may be a fault handler. */
    struct mt_registers registers;
    struct mt_fault_status fault;
    /* The first frame is the tracer's function that the firmware called to report the crash. */
    enum { MT_NOT_REPORTED, MT_REPORTED_FAULT, MT_REPORTED_CRASH } report;
    bool registers_are_suspect; /* a printout has values that no processor saves */
    size_t sure_frames; /* if not 0, the frames after these depend on a guessed stack pointer */
    struct mt_buf printed_task; /* the name that a printout gives to the running task, or empty */
    bool elf_proven; /* a build ID, or the input's copy of the code, shows that the ELF is right */
    struct mt_intern notes;
};

#define MT_RING_SYMBOL "ram_trace_ring"

enum { MT_EXCEPTION_NUMBER_MASK = 0x1FF };

/* Whether a Cortex-M's xPSR or ICSR names a HardFault, a SecureFault or one of those between. */
static inline bool mt_is_fault_exception(uint32_t status)
{
    return (status & MT_EXCEPTION_NUMBER_MASK) >= 3 && (status & MT_EXCEPTION_NUMBER_MASK) <= 7;
}

/* Reads from the input, or else from the ELF file's read-only sections. Returns false if any of the
 * bytes is absent. */
bool mt_device_read(const struct mt_device *device, uint64_t address, void *out, size_t size);
bool mt_device_word(const struct mt_device *device, uint64_t address, uint32_t *word);

/* Whether the input has this address, or the program has a variable there. */
bool mt_device_is_ram(const struct mt_device *device, uint32_t address);

/* How far below its stack a stack pointer is taken to have run, rather than to be corrupt. */
enum { MT_OVERFLOW_REACH = 16 * 1024 };

/* Whether RAM begins within that reach above an address. */
bool mt_is_just_below_ram(const struct mt_device *device, uint32_t address);

/* Keeps a sentence about something that was skipped, guessed or absent, once. */
struct mt_error *mt_device_note(struct mt_device *device, const char *format, ...) MT_PRINTF(2, 3);

void mt_device_deinit(struct mt_device *device);

#endif
