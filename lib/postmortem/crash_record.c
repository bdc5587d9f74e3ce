#include "postmortem/crash_record.h"

#include <inttypes.h>

#include "base/number.h"
#include "ring/crash.h"
#include "symbol/image.h"

#define ANCHOR_SYMBOL "ram_trace_take_crash_"
#define TAKEN_THIS_BOOT UINT32_C(0x7A6B3C5D)

/* ram_trace(5) specifies these numbers. */
enum { PROCESSOR_CORTEX_M = 1, PROCESSOR_RV32 = 2 };
enum { ENTRY_HANDLER = 1, ENTRY_HOOK = 2, ENTRY_CALL = 3 };
enum {
    FINISHED = 0x01,
    FULL = 0x02,
    HAS_STATUS = 0x04,
    HAS_FPU = 0x08,
    UNPRIVILEGED = 0x10,
    RV32E = 0x20,
    REPLACED = 0x40,
    OVERRUN = 0x80,
};

enum {
    ARM_R4,
    ARM_SP = 8,
    ARM_LR,
    ARM_PC,
    ARM_XPSR,
    ARM_MSP,
    ARM_PSP,
    ARM_CONTROL,
    ARM_CFSR = 18,
    ARM_HFSR,
    ARM_MMFAR,
    ARM_BFAR,
    ARM_S0,
};
enum { RV_PC, RV_MEPC = 32, RV_MSTATUS, RV_MCAUSE, RV_MTVAL, RV_MTVEC };

enum { BUILD_ID_BYTES = 20, IPSR_MASK = 0x1FF };

struct reading {
    struct mt_device *device;
    const struct mt_ring_crash *crash;
    bool lacks_registers;
};

static bool has_word(struct reading *reading, unsigned at)
{
    bool arrived = reading->crash->arrived[MT_CRASH_REGISTERS + at];
    reading->lacks_registers |= !arrived;
    return arrived;
}

static void take_register(struct reading *reading, unsigned number, unsigned at)
{
    if (has_word(reading, at))
        mt_register_set(&reading->device->registers, number,
                        reading->crash->header[MT_CRASH_REGISTERS + at]);
}

static void take_status(struct reading *reading, enum mt_fault_register number, unsigned at)
{
    if (has_word(reading, at))
        mt_fault_status_set(&reading->device->fault, number,
                            reading->crash->header[MT_CRASH_REGISTERS + at]);
}

/* The registers are those at the first instruction of the handler, or of the tracer's function. */
static void take_cortex_m(struct reading *reading)
{
    uint32_t flags = reading->crash->header[MT_CRASH_FLAGS];
    for (unsigned i = 0; i < 8; i++)
        take_register(reading, 4 + i, ARM_R4 + i);
    take_register(reading, MT_ARM_SP, ARM_SP);
    take_register(reading, MT_ARM_LR, ARM_LR);
    take_register(reading, MT_PC, ARM_PC);
    take_register(reading, MT_XPSR, ARM_XPSR);
    take_register(reading, MT_CONTROL, ARM_CONTROL);
    take_status(reading, MT_IPSR, ARM_XPSR);
    reading->device->fault.values[MT_IPSR] &= IPSR_MASK;
    if (!(flags & UNPRIVILEGED)) {
        take_register(reading, MT_MSP, ARM_MSP);
        take_register(reading, MT_PSP, ARM_PSP);
    }
    if (flags & HAS_STATUS) {
        take_status(reading, MT_CFSR, ARM_CFSR);
        take_status(reading, MT_HFSR, ARM_HFSR);
        take_status(reading, MT_MMFAR, ARM_MMFAR);
        take_status(reading, MT_BFAR, ARM_BFAR);
    }
    for (unsigned i = 0; i < 32 && (flags & HAS_FPU); i++)
        take_register(reading, MT_ARM_S0 + i, ARM_S0 + i);
}

/* A trap changes no register but the PC, so those of a handler are the faulting code's. Outside a
 * fault, the trap registers are left over from some interrupt. */
static void take_rv32(struct reading *reading)
{
    const uint32_t *header = reading->crash->header;
    for (unsigned i = 1; i < (header[MT_CRASH_FLAGS] & RV32E ? 16U : 32U); i++)
        take_register(reading, i, i);
    take_register(reading, MT_PC, header[MT_CRASH_ENTRY] == ENTRY_HANDLER ? RV_MEPC : RV_PC);
    take_register(reading, MT_MSTATUS, RV_MSTATUS);
    take_register(reading, MT_MTVEC, RV_MTVEC);
    if (header[MT_CRASH_ENTRY] == ENTRY_HOOK)
        take_register(reading, MT_MEPC, RV_MEPC);
    if (header[MT_CRASH_ENTRY] != ENTRY_CALL) {
        take_status(reading, MT_MCAUSE, RV_MCAUSE);
        take_status(reading, MT_MTVAL, RV_MTVAL);
    }
}

static struct mt_error *check_header(const struct mt_device *device,
                                     const struct mt_ring_crash *crash)
{
    if (crash->arrived[MT_CRASH_FORMAT] && crash->header[MT_CRASH_FORMAT] != MT_CRASH_VERSION)
        return mt_error_new("%s: the crash record has format version %" PRIu32
                            ", and this mtrace reads version %d; use a newer mtrace",
                            device->name, crash->header[MT_CRASH_FORMAT], MT_CRASH_VERSION);
    for (size_t at = 0; at < MT_CRASH_REGISTERS; at++)
        if (!crash->arrived[at])
            return mt_error_new("%s: both copies of the last crash record's header are damaged or "
                                "missing; save the ring again before it is restarted",
                                device->name);
    bool is_arm = device->program->processor == MT_CORTEX_M;
    if (crash->header[MT_CRASH_PROCESSOR] != (is_arm ? PROCESSOR_CORTEX_M : PROCESSOR_RV32))
        return mt_error_new("%s: the crash record is not from %s processor, which %s is for; give "
                            "the ELF that was flashed",
                            device->name, is_arm ? "a Cortex-M" : "an RV32", device->program->path);
    return NULL;
}

/* Writes why the ELF file is not the record's, if it is not. Returns whether build IDs told. */
static bool compare_firmware(const struct mt_program *program, const struct mt_ring_crash *crash,
                             struct mt_buf *why)
{
    char id[BUILD_ID_BYTES];
    for (size_t i = 0; i < sizeof id; i++)
        id[i] = (char)(crash->header[MT_CRASH_ID + i / 4] >> i % 4 * 8);
    struct mt_str theirs = {id, MT_MIN(crash->header[MT_CRASH_ID_SIZE], sizeof id)};
    struct mt_str ours = mt_str_head(mt_image_build_id(program->image), sizeof id);
    if (ours.size && theirs.size) {
        if (!mt_str_equal(ours, theirs)) {
            mt_buf_puts(why, "its build ID is ");
            mt_buf_hex(why, ours);
            mt_buf_puts(why, " and the firmware's is ");
            mt_buf_hex(why, theirs);
        }
        return true;
    }
    uint64_t anchor;
    if (!mt_image_find_function(program->image, ANCHOR_SYMBOL, &anchor))
        mt_buf_puts(why, "it has no code that takes a crash record");
    else if ((anchor ^ crash->header[MT_CRASH_ANCHOR]) > 1)
        mt_buf_puts(why, "ram_trace.c lies at another address in it");
    return false;
}

static struct mt_error *check_firmware(struct mt_device *device, const struct mt_ring_crash *crash,
                                       bool ignore_build_id)
{
    const char *path = device->program->path;
    struct mt_buf why = {0};
    bool by_build_id = compare_firmware(device->program, crash, &why);
    struct mt_error *error = mt_buf_error(&why);
    if (!error && why.size && ignore_build_id)
        error = mt_device_note(device,
                               "%s is not the firmware that crashed: %s. It is used as asked, so "
                               "names and frames may be wrong",
                               path, mt_buf_c_str(&why));
    else if (!error && why.size)
        error = mt_error_new("%s: %s is not the firmware that crashed: %s; give the ELF that was "
                             "flashed, or --ignore-build-id to use this one anyway",
                             device->name, path, mt_buf_c_str(&why));
    device->elf_proven |= by_build_id && !why.size;
    mt_buf_deinit(&why);
    return error;
}

static struct mt_error *take_registers(struct mt_device *device, const struct mt_ring_crash *crash,
                                       bool ignore_build_id)
{
    MT_TRY(check_header(device, crash));
    MT_TRY(check_firmware(device, crash, ignore_build_id));
    device->registers = (struct mt_registers){0};
    device->fault = (struct mt_fault_status){0};
    uint32_t entry = crash->header[MT_CRASH_ENTRY];
    device->report = entry == ENTRY_CALL   ? MT_REPORTED_CRASH
                     : entry == ENTRY_HOOK ? MT_REPORTED_FAULT
                                           : MT_NOT_REPORTED;
    struct reading reading = {.device = device, .crash = crash};
    if (device->program->processor == MT_CORTEX_M)
        take_cortex_m(&reading);
    else
        take_rv32(&reading);
    if (crash->header[MT_CRASH_CORE])
        MT_TRY(
            mt_device_note(device, "the crash was on core %" PRIu32, crash->header[MT_CRASH_CORE]));
    if (crash->header[MT_CRASH_FLAGS] & REPLACED)
        MT_TRY(mt_device_note(device,
                              "the device crashed again before it had restarted the ring, so "
                              "the ring's events may be those before the earlier crash"));
    if (crash->header[MT_CRASH_FLAGS] & OVERRUN)
        MT_TRY(mt_device_note(device, "something, such as an overflowing stack, had written over "
                                      "the tracer's memory, or the tracer was not yet initialised; "
                                      "the ring was discarded, and variables may be wrong too"));
    return reading.lacks_registers
               ? mt_device_note(device, "some registers of the crash record are lost with damaged "
                                        "or missing blocks")
               : NULL;
}

static struct mt_error *take_memory(struct mt_device *device, struct mt_ring_crash *crash)
{
    device->kind = "crash_record";
    mt_memory_deinit(&device->memory);
    device->memory = (struct mt_memory){0};
    MT_TRY(mt_ring_crash_memory(crash, device->name, &device->memory));
    int64_t lost = (int64_t)crash->sent_words * 4 - (int64_t)device->memory.storage.size;
    if (lost > 0)
        MT_TRY(mt_device_note(device,
                              "%s bytes of the crash record's memory are lost with damaged or "
                              "missing blocks",
                              mt_label_count(lost).text));
    uint32_t flags = crash->header[MT_CRASH_FLAGS];
    if (crash->overwritten)
        return mt_device_note(device, "the crash record's memory was overwritten on the device, so "
                                      "only its registers are known; keep the bootloader and the "
                                      "start-up code out of .noinit");
    if (!(flags & FINISHED))
        return mt_device_note(device, "a second fault or a reset cut the crash record short, so "
                                      "some memory is absent; check RAM_TRACE_RAM and the regions "
                                      "given to ram_trace_crash_keep()");
    if (flags & FULL)
        return mt_device_note(device, "the crash record is full, so part of RAM is absent; to keep "
                                      "more, raise RAM_TRACE_CRASH_BYTES or call "
                                      "ram_trace_crash_keep()");
    return NULL;
}

static struct mt_error *use_sent(struct mt_device *device, struct mt_ring_crash *crash,
                                 bool ignore_build_id)
{
    MT_TRY(take_registers(device, crash, ignore_build_id));
    if (crash->number > 1)
        MT_TRY(mt_device_note(device, "there are %" PRId64 " crash records, and this is the last",
                              crash->number));
    return take_memory(device, crash);
}

struct mt_error *mt_crash_record_read(struct mt_device *device, struct mt_input *input,
                                      bool ignore_build_id, bool *found)
{
    struct mt_ring_crash crash = {0};
    struct mt_error *error = mt_ring_crash_read(device->context, input, &crash);
    *found = crash.number;
    if (!error && *found)
        error = use_sent(device, &crash, ignore_build_id);
    mt_ring_crash_deinit(&crash);
    return error;
}

/* Appends a region of the dump, with the record's bytes where it has any. */
static struct mt_error *add_restored(struct mt_memory *merged, struct mt_memory_region region,
                                     const struct mt_memory *kept, int64_t *changed)
{
    size_t offset = merged->storage.size;
    MT_TRY(mt_memory_add(merged, region.address, region.bytes));
    for (size_t i = 0; i < kept->regions.count; i++) {
        const struct mt_memory_region *piece = &kept->regions.items[i];
        uint64_t end =
            MT_MIN(region.address + region.bytes.size, piece->address + piece->bytes.size);
        for (uint64_t at = MT_MAX(region.address, piece->address); at < end; at++) {
            char *byte = &merged->storage.data[offset + (at - region.address)];
            *changed += *byte != piece->bytes.data[at - piece->address];
            *byte = piece->bytes.data[at - piece->address];
        }
    }
    return NULL;
}

/* The record's own regions come last, so they serve only where the dump has nothing. */
static struct mt_error *merge(const struct mt_memory *dump, const struct mt_memory *kept,
                              struct mt_memory *merged, int64_t *changed)
{
    for (size_t i = 0; i < dump->regions.count; i++)
        MT_TRY(add_restored(merged, dump->regions.items[i], kept, changed));
    for (size_t i = 0; i < kept->regions.count; i++)
        MT_TRY(mt_memory_add(merged, kept->regions.items[i].address, kept->regions.items[i].bytes));
    mt_memory_finish(merged);
    merged->cut_off = dump->cut_off;
    return NULL;
}

/* The firmware may have run on between the crash and the dump, and a dump may lack the stack. */
static struct mt_error *complete_dump(struct mt_device *device, struct mt_ring_crash *crash)
{
    struct mt_memory kept = {0};
    struct mt_memory merged = {0};
    int64_t changed = 0;
    struct mt_error *error = mt_ring_crash_memory(crash, device->name, &kept);
    if (!error)
        error = merge(&device->memory, &kept, &merged, &changed);
    mt_memory_deinit(&kept);
    mt_memory_deinit(error ? &merged : &device->memory);
    MT_TRY(error);
    device->memory = merged;
    return changed ? mt_device_note(device, "the device ran on after the crash; what the crash "
                                            "record does not hold is as of the dump")
                   : NULL;
}

/* The start-up code zeroes the marker, so it tells whether the rest of RAM is as of the crash. */
static struct mt_error *use_stored(struct mt_device *device, struct mt_ring_crash *crash,
                                   bool ignore_build_id, bool *found)
{
    uint32_t marker = 0;
    mt_device_word(device, crash->header[MT_CRASH_MARKER_AT], &marker);
    *found = marker == TAKEN_THIS_BOOT || !crash->discarded || !device->registers.known[MT_PC];
    if (!*found)
        return mt_device_note(device, "the memory also holds the crash record of an earlier boot, "
                                      "which the firmware has saved or discarded; it is not used");
    MT_TRY(take_registers(device, crash, ignore_build_id));
    if (marker == TAKEN_THIS_BOOT)
        return complete_dump(device, crash);
    MT_TRY(mt_device_note(device, "the device has run on or restarted since this crash, so only "
                                  "the memory in the crash record is used"));
    return take_memory(device, crash);
}

struct mt_error *mt_crash_record_find(struct mt_device *device, bool ignore_build_id, bool *found)
{
    struct mt_ring_crash crash = {0};
    struct mt_error *error = mt_ring_crash_find(&device->memory, &crash);
    *found = false;
    if (!error && crash.number)
        error = use_stored(device, &crash, ignore_build_id, found);
    mt_ring_crash_deinit(&crash);
    return error;
}
