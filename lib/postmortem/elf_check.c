#include "postmortem/elf_check.h"

#include <inttypes.h>

#include "base/crc32.h"
#include "base/cursor.h"
#include "base/number.h"
#include "crash/return_address.h"
#include "postmortem/ram_base.h"
#include "ring/dump.h"
#include "ring/ring.h"

enum { NOTE_HEADER_BYTES = 16, STACK_WORDS = 256 };

/* Where flash starts at address 0, any count below this may look like an address of code. */
enum { SMALL_VALUE_LIMIT = 1 << 24 };

/* Takes over `why`, and does nothing if it is empty. */
static struct mt_error *refuse(struct mt_device *device, const char *verdict, struct mt_buf *why,
                               bool ignore)
{
    const char *path = device->program->path;
    struct mt_error *error = mt_buf_error(why);
    if (!error && why->size && ignore)
        error = mt_device_note(device,
                               "%s %s the firmware that ran: %s. It is used as asked, so names, "
                               "frames and values may be wrong",
                               path, verdict, mt_buf_c_str(why));
    else if (!error && why->size)
        error = mt_error_new("%s: %s %s the firmware that ran: %s; give the ELF that was flashed, "
                             "or --ignore-build-id to use this one anyway",
                             device->name, path, verdict, mt_buf_c_str(why));
    mt_buf_deinit(why);
    return error;
}

/* How the read-only sections compare with the device's memory. */
struct comparison {
    uint64_t code_bytes;
    uint64_t code_compared;
    int64_t different;
    uint64_t first_address; /* of a byte that differs */
    const char *first_section;
    bool same_build_id;
    struct mt_str other_build_id;
};

/* A debugger writes zeros for memory that it could not read. */
static bool is_unread(struct mt_str bytes)
{
    return !bytes.data[0] &&
           mt_str_equal(mt_str_head(bytes, bytes.size - 1), mt_str_tail(bytes, 1));
}

static void compare_build_id(struct mt_str id, struct mt_str ours, struct mt_str theirs,
                             struct comparison *result)
{
    size_t at = id.size ? mt_str_find(ours, id) : MT_STR_NOWHERE;
    if (at == MT_STR_NOWHERE || at < NOTE_HEADER_BYTES ||
        memcmp(ours.data + at - NOTE_HEADER_BYTES, theirs.data + at - NOTE_HEADER_BYTES,
               NOTE_HEADER_BYTES) != 0)
        return;
    struct mt_str found = {theirs.data + at, id.size};
    if (mt_str_equal(found, id))
        result->same_build_id = true;
    else
        result->other_build_id = found;
}

static struct mt_error *compare_part(struct mt_device *device,
                                     const struct mt_loaded_section *section,
                                     const struct mt_memory_region *region,
                                     struct comparison *result)
{
    uint64_t begin = MT_MAX(section->address, region->address);
    uint64_t end = MT_MIN(section->address + section->size, region->address + region->bytes.size);
    if (begin >= end)
        return NULL;
    struct mt_str ours;
    bool writable;
    MT_TRY(mt_image_bytes_at(device->program->image, begin, end - begin, &ours, &writable));
    struct mt_str theirs =
        mt_str_head(mt_str_tail(region->bytes, begin - region->address), ours.size);
    bool same = mt_str_equal(ours, theirs);
    if (!same && ours.size == section->size && ours.size > NOTE_HEADER_BYTES && is_unread(theirs))
        return mt_device_note(
            device,
            "the dump has only zeros for the section %s, as if the debugger could "
            "not read it",
            section->name);
    compare_build_id(mt_image_build_id(device->program->image), ours, theirs, result);
    result->code_compared += section->executable ? ours.size : 0;
    for (size_t i = 0; !same && i < ours.size; i++) {
        if (ours.data[i] != theirs.data[i] && !result->different++) {
            result->first_address = begin + i;
            result->first_section = section->name;
        }
    }
    return NULL;
}

static struct mt_error *compare_sections(struct mt_device *device, struct comparison *result)
{
    struct mt_loaded_section section;
    for (size_t at = 0; mt_image_next_section(device->program->image, &at, &section);) {
        result->code_bytes += section.executable && !section.writable ? section.size : 0;
        if (section.writable || !section.has_content)
            continue;
        for (size_t i = 0; i < device->memory.regions.count; i++)
            MT_TRY(compare_part(device, &section, &device->memory.regions.items[i], result));
    }
    return NULL;
}

/* A bootloader or a second core may have a ring too. */
struct rings {
    bool in_program;
    uint64_t expected; /* the address in the ELF file */
    bool any;
    uint64_t first;
    bool at_expected;
    bool same_tag;
    bool other_tag;
};

static struct rings find_rings(const struct mt_device *device)
{
    const struct mt_image *image = device->program->image;
    struct mt_str id = mt_str_head(mt_image_build_id(image), MT_RING_BUILD_ID_BYTES);
    struct rings rings = {0};
    uint64_t size = 0;
    rings.in_program = mt_image_find_data(image, MT_RING_SYMBOL, &rings.expected, &size);
    for (size_t i = 0; i < device->memory.regions.count; i++) {
        const struct mt_memory_region *region = &device->memory.regions.items[i];
        uint32_t tag;
        for (size_t at = 0; mt_ring_find_in_ram(region->bytes, &at, &tag); at++) {
            rings.first = rings.any ? rings.first : region->address + at;
            rings.any = true;
            rings.at_expected |= region->address + at - rings.expected < size;
            rings.same_tag |= tag && id.size && tag == mt_crc32(0, id);
            rings.other_tag |= tag && id.size && tag != mt_crc32(0, id);
        }
    }
    return rings;
}

static void describe_difference(const struct comparison *code, struct mt_buf *out)
{
    mt_buf_printf(out,
                  "the dump's code and constants differ from the ELF file's in %s byte%s, first at "
                  "0x%" PRIx64 " in %s",
                  mt_label_count(code->different).text, mt_plural(code->different),
                  code->first_address, code->first_section);
}

static struct mt_error *note_difference(struct mt_device *device, const struct comparison *code)
{
    struct mt_buf text = {0};
    describe_difference(code, &text);
    struct mt_error *error = mt_buf_error(&text);
    if (!error)
        error = mt_device_note(device,
                               "the build ID matches, but %s; they were changed after linking, or "
                               "overwritten",
                               mt_buf_c_str(&text));
    mt_buf_deinit(&text);
    return error;
}

struct mt_error *mt_elf_check_memory(struct mt_device *device, bool ignore)
{
    struct comparison code = {0};
    MT_TRY(compare_sections(device, &code));
    struct rings rings = find_rings(device);
    if (rings.same_tag && rings.in_program && !rings.at_expected)
        return mt_error_new("%s: the ring is at 0x%" PRIx64 " in this dump, but at 0x%" PRIx64
                            " in the firmware, so the dump's addresses are wrong; check --base, or "
                            "the offset of the Intel HEX file",
                            device->name, rings.first, rings.expected);
    bool same_id = code.same_build_id || rings.same_tag;
    bool same_code = code.code_bytes && code.code_compared >= code.code_bytes && !code.different;
    struct mt_str id = mt_image_build_id(device->program->image);
    struct mt_buf why = {0};
    if (code.other_build_id.size) {
        mt_buf_puts(&why, "its build ID is ");
        mt_buf_hex(&why, id);
        mt_buf_puts(&why, " and the firmware's is ");
        mt_buf_hex(&why, code.other_build_id);
    } else if (rings.other_tag && !rings.same_tag && (rings.in_program || !same_code)) {
        mt_buf_puts(&why, "its build ID is ");
        mt_buf_hex(&why, id);
        mt_buf_puts(&why, ", which does not give the checksum in the dump's ring");
    } else if (code.different && !same_id) {
        describe_difference(&code, &why);
    } else if (rings.any && rings.in_program && !rings.at_expected && !same_id && !same_code) {
        mt_buf_printf(&why, "it has the ring at 0x%" PRIx64 ", and the dump has it at 0x%" PRIx64,
                      rings.expected, rings.first);
    }
    device->elf_proven = !why.size && (same_id || same_code);
    MT_TRY(refuse(device, "is not", &why, ignore));
    return device->elf_proven && code.different ? note_difference(device, &code) : NULL;
}

/* The different values that may be addresses of code. */
struct addresses {
    uint32_t seen[STACK_WORDS + 1];
    bool fits[STACK_WORDS + 1];
    size_t count;
    uint32_t lowest_stray;
    int fitting; /* they follow a call, or start a function */
    int stray;   /* they point elsewhere into a function */
};

/* FreeRTOS sets the top bit in the size of an allocated block, and RISC-V code often starts there.
 */
static bool may_be_size(uint32_t value)
{
    return value < SMALL_VALUE_LIMIT || ((value & INT32_MAX) < SMALL_VALUE_LIMIT && value % 8 == 0);
}

static struct mt_error *judge(const struct mt_program *program, uint32_t value, bool is_link,
                              struct addresses *addresses)
{
    if ((value & 1) != (program->processor == MT_CORTEX_M))
        return NULL;
    for (size_t i = 0; i < addresses->count; i++)
        if (addresses->seen[i] == value)
            return NULL;
    addresses->seen[addresses->count++] = value;
    struct mt_code_site site;
    MT_TRY(mt_code_site_inspect(program->image, value, &site));
    struct mt_function function;
    MT_TRY(mt_image_function_at(program->image, value & ~1U, &function));
    if (site.follows_call || site.starts_function) {
        addresses->fits[addresses->count - 1] = true;
        addresses->fitting++;
    } else if (site.decoded && function.name.size && (is_link || !may_be_size(value))) {
        if (!addresses->stray++ || value < addresses->lowest_stray)
            addresses->lowest_stray = value;
    }
    return NULL;
}

/* A few stray values are usual, such as the PCs that interrupts left on the stack. A change to the
 * program moves only the code after it, so addresses that fit below that place count for less. */
static bool are_shifted(const struct addresses *addresses)
{
    int fitting_above = 0;
    for (size_t i = 0; i < addresses->count; i++)
        fitting_above += addresses->fits[i] && addresses->seen[i] > addresses->lowest_stray;
    return (addresses->stray >= 2 && addresses->stray > addresses->fitting) ||
           (addresses->stray >= 3 && addresses->stray > 2 * fitting_above);
}

/* A null call or a smashed stack leaves a wild PC too, but then the link register is a return
 * address of the program, or equals the PC. */
static bool runs_elsewhere(const struct mt_device *device, unsigned link)
{
    const struct mt_registers *registers = &device->registers;
    uint32_t pc = registers->values[MT_PC];
    uint32_t returns_to = registers->values[link];
    bool is_return = registers->known[link] && returns_to && returns_to >> 24 != 0xFF &&
                     (returns_to & 1) == (device->program->processor == MT_CORTEX_M);
    return is_return && (returns_to & ~1U) != pc && !mt_image_is_code(device->program->image, pc) &&
           !mt_image_is_code(device->program->image, returns_to);
}

/* Without registers, all of RAM is searched for addresses of code. An earlier firmware may have
 * left some there, so the initial values of variables can speak for the ELF file. */
static struct mt_error *check_ram(struct mt_device *device, bool ignore)
{
    enum { ENOUGH_STRAY = 4 };
    const struct mt_program *program = device->program;
    struct addresses found = {0};
    struct mt_agreement values = {0};
    for (size_t i = 0; i < device->memory.regions.count; i++) {
        const struct mt_memory_region *region = &device->memory.regions.items[i];
        struct mt_agreement part;
        MT_TRY(mt_ram_compare(program->image, region->bytes, region->address, &part));
        values.equal += part.equal;
        values.different += part.different;
        struct mt_cursor words = mt_cursor_at(region->bytes, -region->address & 3);
        while (words.rest.size >= 4 && found.count < STACK_WORDS) {
            uint32_t word = mt_cursor_u32(&words);
            if (!may_be_size(word) && mt_image_is_code(program->image, word))
                MT_TRY(judge(program, word, false, &found));
        }
    }
    struct mt_buf why = {0};
    if (values.equal <= values.different && found.stray >= ENOUGH_STRAY &&
        found.stray > 2 * found.fitting)
        mt_buf_printf(&why, "%d of %d addresses of code in the dump follow no call in it",
                      found.stray, found.stray + found.fitting);
    return refuse(device, "does not seem to be", &why, ignore);
}

struct mt_error *mt_elf_check_addresses(struct mt_device *device, bool ignore)
{
    const struct mt_program *program = device->program;
    const struct mt_registers *registers = &device->registers;
    if (device->elf_proven)
        return NULL;
    if (!registers->known[MT_PC])
        return check_ram(device, ignore);
    unsigned link = program->processor == MT_CORTEX_M ? MT_ARM_LR : MT_RV_RA;
    unsigned sp = mt_stack_pointer(program->processor);
    struct addresses found = {0};
    if (registers->known[link])
        MT_TRY(judge(program, registers->values[link], true, &found));
    bool is_link_stray = found.stray;
    for (uint64_t i = 0; registers->known[sp] && i < STACK_WORDS; i++) {
        uint32_t word;
        if (mt_device_word(device, registers->values[sp] + 4 * i, &word) &&
            word != registers->values[MT_PC])
            MT_TRY(judge(program, word, false, &found));
    }

    struct mt_buf why = {0};
    if (!found.fitting && runs_elsewhere(device, link))
        mt_buf_printf(&why,
                      "neither the PC, 0x%" PRIx32 ", nor the return address, 0x%" PRIx32
                      ", is in its code",
                      registers->values[MT_PC], registers->values[link]);
    else if (are_shifted(&found))
        mt_buf_printf(&why, "%d of the %d addresses of code on the stack follow no call in it",
                      found.stray, found.stray + found.fitting);
    else if (is_link_stray)
        return mt_device_note(device,
                              "the return address 0x%" PRIx32 " follows no call in %s, which may "
                              "be another build than the one that ran",
                              registers->values[link], program->path);
    return refuse(device, "does not seem to be", &why, ignore);
}
