#include "postmortem/load.h"

#include <elf.h>
#include <inttypes.h>

#include "crash/words.h"
#include "postmortem/core_file.h"
#include "postmortem/crash_record.h"
#include "postmortem/elf_check.h"
#include "postmortem/printout.h"
#include "postmortem/ram_base.h"

enum { HEAD_BYTES = 4096, TEXT_SAMPLE_BYTES = 1024 * 1024 };

struct mt_error *mt_program_open(struct mt_context *context, const char *path,
                                 struct mt_program *program)
{
    *program = (struct mt_program){.path = path};
    MT_TRY(mt_image_open(context, path, &program->image));
    uint16_t machine = mt_image_machine(program->image);
    if ((machine != EM_ARM && machine != EM_RISCV) || mt_image_address_size(program->image) != 4 ||
        mt_image_is_big_endian(program->image))
        return mt_error_new("%s: this program is not for a little-endian Cortex-M or RV32 "
                            "processor; 'mtrace symbolize --elf' resolves the addresses of others",
                            path);
    program->processor = machine == EM_ARM ? MT_CORTEX_M : MT_RV32;
    return mt_debug_open(context, program->image, &program->debug);
}

void mt_program_close(struct mt_program *program)
{
    mt_debug_close(program->debug);
    mt_image_close(program->image);
    *program = (struct mt_program){0};
}

/* A debugger can dump a Cortex-M's system control block like any memory. */
static void read_control_block(struct mt_device *device)
{
    static const uint32_t addresses[] = {[MT_CFSR] = 0xE000ED28,
                                         [MT_HFSR] = 0xE000ED2C,
                                         [MT_MMFAR] = 0xE000ED34,
                                         [MT_BFAR] = 0xE000ED38,
                                         [MT_IPSR] = 0xE000ED04};
    for (unsigned i = 0; i < MT_COUNT(addresses); i++) {
        uint32_t word;
        if (device->fault.known[i] || !mt_device_word(device, addresses[i], &word))
            continue;
        if (i != MT_IPSR)
            mt_fault_status_set(&device->fault, i, word);
        else if (mt_is_fault_exception(word))
            mt_fault_status_set(&device->fault, i, word & MT_EXCEPTION_NUMBER_MASK);
    }
}

/* Completes a device whose memory is a dump. */
static struct mt_error *examine_dump(struct mt_device *device, bool ignore_build_id)
{
    if (!device->memory.regions.count && !device->registers.known[MT_PC])
        return mt_error_new("%s: this dump holds neither memory nor registers; save it again",
                            device->name);
    if (device->memory.cut_off)
        MT_TRY(mt_device_note(device, "the core file is cut off, so some of its memory is absent"));
    if (device->memory.has_false_stack)
        MT_TRY(mt_device_note(device, "GDB could not find the stack, and saved memory from address "
                                      "0 instead; that part of the core file is left out"));
    MT_TRY(mt_elf_check_memory(device, ignore_build_id));
    if (device->program->processor == MT_CORTEX_M)
        read_control_block(device);
    bool has_record;
    MT_TRY(mt_crash_record_find(device, ignore_build_id, &has_record));
    if (!has_record && strcmp(device->kind, "core") == 0)
        MT_TRY(mt_core_file_note_absent(device));
    return has_record ? NULL : mt_elf_check_addresses(device, ignore_build_id);
}

static struct mt_error *load_addressed(struct mt_device *device, struct mt_str file,
                                       const struct mt_load_options *options)
{
    bool is_core = mt_memory_is_core(file);
    if (options->has_base)
        return mt_error_usage("%s: %s holds its own addresses; leave out --base", device->name,
                              is_core ? "a core file" : "Intel HEX");
    device->kind = is_core ? "core" : "hex";
    if (is_core)
        MT_TRY(mt_core_file_read_registers(device, file));
    MT_TRY(mt_memory_parse(device->name, file, &device->memory));
    return examine_dump(device, options->ignore_build_id);
}

static struct mt_error *load_raw(struct mt_device *device, struct mt_str dump, uint32_t base,
                                 bool ignore_build_id)
{
    if (dump.size - 1 > UINT32_MAX - base)
        return mt_error_new("%s: at 0x%" PRIx32 ", this dump would end beyond 4 GiB; check --base",
                            device->name, base);
    device->kind = "ram";
    MT_TRY(MT_VEC_PUSH(&device->memory.regions, (struct mt_memory_region){base, dump}));
    return examine_dump(device, ignore_build_id);
}

/* A serial log may have some noise, but RAM is full of zeros and other small numbers. */
static bool is_text(struct mt_str bytes)
{
    bytes = mt_str_head(bytes, TEXT_SAMPLE_BYTES);
    size_t controls = 0, plain = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        controls += (unsigned char)bytes.data[i] < '\t';
        plain += mt_is_printable_ascii(bytes.data[i]) || mt_is_space(bytes.data[i]);
    }
    return controls * 50 <= bytes.size && plain * 2 > bytes.size;
}

/* A profiler or a watchdog may log a PC and a return address too, after a label of its own. */
static bool is_other_message(const struct mt_register_dump *dump, struct mt_str text)
{
    static const char *const signs[] = {
        "ault", "AULT", "xception", "EXCEPTION", "anic", "PANIC", "rash", "RASH", "ssert", "SSERT",
        "bort", "BORT", "atal",     "ATAL",      "rror", "RROR",  "trap", "Trap", "TRAP"};
    size_t known = dump->words.count + dump->stack.count;
    for (size_t i = 0; i < MT_REGISTERS; i++)
        known += dump->registers.known[i];
    for (size_t i = 0; i < MT_FAULT_REGISTERS; i++)
        known += dump->status.known[i];
    if (!dump->first_line || known > 2)
        return false;
    for (size_t i = 0; i < MT_COUNT(signs); i++)
        if (mt_str_has(text, signs[i]))
            return false;
    for (int64_t number = 1; number < dump->first_line && text.size; number++)
        mt_take_line(&text);
    struct mt_str line = mt_take_line(&text).text;
    mt_take_gap(&line);
    for (struct mt_str word; (word = mt_take_word(&line, NULL)).size; mt_take_gap(&line)) {
        if (mt_register_named(MT_CORTEX_M, MT_STR(""), word).kind ||
            mt_register_named(MT_RV32, MT_STR(""), word).kind)
            break;
        if (!mt_is_digit(word.data[0]) && mt_str_starts(line, ": "))
            return true;
    }
    return false;
}

/* Reads a serial log or a binary save to its end. */
static struct mt_error *load_log(struct mt_device *device, struct mt_input *input,
                                 struct mt_str text, bool ignore_build_id, bool *found)
{
    /* Reading the record consumes the text. */
    struct mt_printouts printouts = {0};
    struct mt_error *error = mt_printout_scan(device, text, &printouts);
    bool is_other = !error && is_other_message(&printouts.scan.last, text);
    if (!error)
        error = mt_crash_record_read(device, input, ignore_build_id, found);
    if (!error && *found)
        error = mt_printout_note_unused(device, &printouts);
    else if (!error && is_other)
        error = mt_error_new("%s:%" PRId64 ": this line has a PC, but nothing in the log shows a "
                             "fault; if it is one, add a line such as 'fault' to the log",
                             device->name, printouts.scan.last.first_line);
    else if (!error)
        error = mt_printout_use(device, &printouts, ignore_build_id, found);
    mt_register_scan_deinit(&printouts.scan);
    return error;
}

static struct mt_error *load_text(struct mt_device *device, struct mt_input *input,
                                  struct mt_str text, bool ignore_build_id)
{
    bool found;
    MT_TRY(load_log(device, input, text, ignore_build_id, &found));
    return found
               ? NULL
               : mt_error_new("%s: this text has neither a crash record nor a fault printout with "
                              "a PC; for a ring, use 'mtrace report', and for a list of "
                              "addresses, 'mtrace symbolize'",
                              device->name);
}

/* The device has no memory yet, so it reads only the program's code and constants. */
static bool is_constant(const struct mt_device *device, uint32_t address)
{
    char byte;
    return mt_device_read(device, address, &byte, 1);
}

/* Bytes that do not show their address may be a binary save, or a log with much noise. */
static struct mt_error *load_binary(struct mt_device *device, struct mt_input *input,
                                    struct mt_str bytes, const struct mt_load_options *options)
{
    uint32_t base;
    enum mt_base_evidence evidence;
    MT_TRY(mt_ram_base_find(device->program, bytes, &base, &evidence));
    if (options->has_base && evidence == MT_BASE_SHOWN && base != options->base &&
        !options->ignore_build_id)
        return mt_error_new("%s: by its content, the dump starts at 0x%" PRIx32
                            " and not at 0x%" PRIx32 "; check --base and that %s was flashed, or "
                            "give --ignore-build-id to go on anyway",
                            device->name, base, options->base, device->program->path);
    /* A log has the firmware's own strings, so it can look like a dump of flash. */
    if (options->has_base || (evidence == MT_BASE_SHOWN && !is_constant(device, base)))
        return load_raw(device, bytes, options->has_base ? options->base : base,
                        options->ignore_build_id);

    struct mt_buf copy = {0};
    mt_buf_add(&copy, bytes);
    bool found = false;
    struct mt_error *error = mt_buf_error(&copy);
    if (!error)
        error = load_log(device, input, mt_buf_str(&copy), options->ignore_build_id, &found);
    if (error || found) {
        mt_buf_deinit(&copy);
        return error;
    }
    device->memory.storage = copy;
    if (evidence == MT_BASE_UNKNOWN)
        return mt_error_new("%s: nothing in this file shows at which address it starts; if it is a "
                            "dump of RAM, give --base. The variables of %s start at 0x%" PRIx32,
                            device->name, device->program->path, base);
    if (evidence == MT_BASE_ASSUMED)
        MT_TRY(mt_device_note(
            device,
            "the file is assumed to be a dump of RAM from 0x%" PRIx32
            ", where the program's variables start; nothing in it proves that. If it "
            "starts elsewhere, give --base",
            base));
    return load_raw(device, mt_buf_str(&copy), base, options->ignore_build_id);
}

/* RAM can start with the bytes of a byte order mark, but UTF-16 has no runs of zeros. */
static struct mt_error *start_input(struct mt_input *input, const struct mt_load_options *options)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, TEXT_SAMPLE_BYTES, &head));
    bool has_zeros =
        mt_str_find(mt_str_head(head, TEXT_SAMPLE_BYTES), MT_STR("\0\0\0\0")) != MT_STR_NOWHERE;
    MT_TRY(mt_input_start(input, !has_zeros && !options->has_base));
    return mt_input_check_encoding(input);
}

static struct mt_error *load_input(struct mt_device *device, struct mt_input *input,
                                   const struct mt_load_options *options)
{
    MT_TRY(start_input(input, options));
    struct mt_str file;
    MT_TRY(mt_input_peek(input, MT_MEMORY_LIMIT + 1, &file));
    const char *damage = mt_input_damage(input);
    if (file.size > MT_MEMORY_LIMIT)
        return mt_error_new(
            "%s: this is larger than the limit of 1 GiB; dump only the RAM that the "
            "firmware uses, or give only the end of a log",
            device->name);
    if (!file.size)
        return mt_error_new("%s: %s; save it again", device->name,
                            damage ? damage : "the file is empty");
    if (damage)
        MT_TRY(mt_device_note(device, "%s, so the end of the input is absent", damage));
    if (mt_memory_is_core(file) || mt_memory_is_hex(mt_str_head(file, HEAD_BYTES)))
        return load_addressed(device, file, options);
    if (!options->has_base && mt_core_file_is_unfinished(file))
        return mt_error_new("%s: this core file is cut off: it lacks the header that GDB writes "
                            "last; save it again",
                            device->name);
    if (mt_str_starts(file, ELFMAG))
        return mt_error_new(
            "%s: this ELF file is not a core file; give the program with --elf, and "
            "a dump or a log of the device as the input",
            device->name);
    if (!is_text(file))
        return load_binary(device, input, file, options);
    if (options->has_base)
        return mt_error_usage("%s: this is text, and --base is for a dump of raw bytes",
                              device->name);
    return load_text(device, input, file, options->ignore_build_id);
}

struct mt_error *mt_device_load(struct mt_device *device, struct mt_input *input,
                                const struct mt_load_options *options)
{
    MT_TRY(load_input(device, input, options));
    if (device->elf_proven || options->ignore_build_id)
        return NULL;
    return mt_device_note(device,
                          "nothing proves that the ELF file is the firmware that ran; a build ID "
                          "(-Wl,--build-id) in a crash record or a dump of flash would");
}
