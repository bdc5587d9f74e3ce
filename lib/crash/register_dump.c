#include "crash/register_dump.h"

#include <elf.h>

#include "base/number.h"
#include "crash/fault_phrases.h"
#include "crash/labels.h"
#include "crash/words.h"

/* How many other lines may lie within one fault. After the PC, there may be a table of tasks. */
enum { GAP_BEFORE_PC = 8, GAP_AFTER_PC = 60, GAP_AFTER_NAME = 4 };
enum { MOST_IN_ROW = 64, MOST_WORDS = 1 << 22, RV_FRAME_POINTER = 8 };

static size_t count_registers(const struct mt_register_dump *dump)
{
    size_t count = 0;
    for (size_t i = 0; i < MT_REGISTERS; i++)
        count += dump->registers.known[i];
    return count;
}

static bool has_reason(const struct mt_register_dump *dump)
{
    return mt_fault_status_explain(&dump->status).reason;
}

/* A PC alone may be any line of a log. */
static bool is_fault(const struct mt_register_dump *dump)
{
    return dump->registers.known[MT_PC] && (count_registers(dump) > 1 || has_reason(dump));
}

static void clear(struct mt_register_dump *dump)
{
    MT_VEC_FREE(&dump->words);
    MT_VEC_FREE(&dump->stack);
    *dump = (struct mt_register_dump){0};
}

void mt_register_scan_end(struct mt_register_scan *scan)
{
    struct mt_register_dump *dump = &scan->current;
    if (!dump->first_line)
        return;
    if (!scan->has_first && (is_fault(dump) || has_reason(dump))) {
        scan->first_status = dump->status;
        scan->has_first = true;
    }
    if (is_fault(dump) || (dump->registers.known[MT_PC] && !scan->count)) {
        if (!scan->count)
            scan->first_line = dump->first_line;
        scan->count += is_fault(dump);
        scan->later_line = 0;
        clear(&scan->last);
        scan->last = *dump;
        *dump = (struct mt_register_dump){0};
    } else if (has_reason(dump) || count_registers(dump) > 2 || dump->words.count) {
        scan->later_line = dump->first_line;
    }
    clear(dump);
    scan->mark_count = 0;
}

static void name_exception(struct mt_register_dump *dump, uint32_t exception)
{
    if (!dump->status.known[MT_IPSR])
        mt_fault_status_set(&dump->status, MT_IPSR, exception);
    dump->exception = exception;
}

/* Returns the fault to which the current line adds something. */
static struct mt_register_dump *extend(struct mt_register_scan *scan, bool is_repeated)
{
    struct mt_register_dump *dump = &scan->current;
    if (is_repeated && dump->registers.known[MT_PC])
        mt_register_scan_end(scan);
    if (!dump->first_line) {
        dump->first_line = scan->line;
        if (scan->exception && scan->line - scan->exception_line <= GAP_AFTER_NAME)
            name_exception(dump, scan->exception);
    }
    dump->last_line = scan->line;
    return dump;
}

static bool is_exception_return(uint32_t value)
{
    return value >> 8 == 0xFFFFFF;
}

/* NuttX calls either r7 or r11 "FP", each in its place in the order. */
static unsigned frame_pointer(const struct mt_register_scan *scan)
{
    const bool *known = scan->current.registers.known;
    if (scan->processor == MT_RV32)
        return RV_FRAME_POINTER;
    return known[6] && !known[8] ? 7 : 11;
}

/* A handler may print both its own LR and the one of the code that faulted. */
static bool add_second_link(struct mt_registers *registers, uint32_t value)
{
    uint32_t first = registers->values[MT_ARM_LR];
    if (!registers->known[MT_ARM_LR] || registers->known[MT_EXC_RETURN] ||
        is_exception_return(first) == is_exception_return(value))
        return false;
    mt_register_set(registers, MT_EXC_RETURN, MT_MAX(first, value));
    mt_register_set(registers, MT_ARM_LR, MT_MIN(first, value));
    return true;
}

static void add_register(struct mt_register_scan *scan, struct mt_register_name name,
                         uint32_t value, bool may_repeat)
{
    struct mt_register_dump *dump = &scan->current;
    bool is_frame_pointer = name.kind == MT_NAMES_FRAME_POINTER;
    unsigned number = is_frame_pointer ? frame_pointer(scan) : name.number;
    bool is_known = dump->registers.known[number];
    /* Tables of tasks and of stacks use these names too. */
    if (is_known && (is_frame_pointer || number == mt_stack_pointer(scan->processor) ||
                     (number > MT_XPSR && number != MT_MSTATUS)))
        return;
    if (scan->processor == MT_CORTEX_M && number == MT_ARM_LR &&
        add_second_link(&dump->registers, value))
        return;
    if (number == MT_PC && dump->pc_may_repeat && count_registers(dump) == 1 &&
        (dump->registers.values[MT_PC] == value || !has_reason(dump)))
        is_known = false;
    dump = extend(scan, is_known);
    mt_register_set(&dump->registers, number, value);
    if (number == MT_PC)
        dump->pc_may_repeat = may_repeat;
}

/* A part is printed alone or in its place, and perhaps with the bits above it. */
static bool is_part_of(uint32_t cfsr, uint32_t part, uint32_t value)
{
    uint32_t unit = part & (0U - part);
    return value == (cfsr & part) || value == (cfsr & part) / unit || value == cfsr ||
           value == cfsr / unit;
}

static void add_status(struct mt_register_scan *scan, struct mt_register_name name, uint32_t value,
                       struct mt_str rest)
{
    struct mt_register_dump *dump = &scan->current;
    if (name.number == MT_IPSR) {
        if (value >= 3 && value <= 7 && !dump->status.known[MT_IPSR])
            mt_fault_status_set(&extend(scan, false)->status, MT_IPSR, value);
        return;
    }
    if (name.part && dump->cfsr_line &&
        !is_part_of(dump->status.values[MT_CFSR], name.part, value)) {
        /* PX4 prints MMFAR and BFAR as "mmfsr" and "bfsr", on the line of CFSR. */
        if (dump->cfsr_line != scan->line || name.part > UINT16_MAX)
            return;
        name = (struct mt_register_name){MT_NAMES_STATUS, name.part & 1 ? MT_MMFAR : MT_BFAR, 0};
    }
    bool is_known = name.part ? dump->cfsr_parts & name.part : dump->status.known[name.number];
    if (name.number == MT_CFSR && !name.part)
        is_known &= !dump->cfsr_parts;
    dump = extend(scan, is_known);
    if (name.number == MT_CFSR && !name.part)
        dump->cfsr_line = scan->line;
    if (name.part && dump->cfsr_line) {
        value = dump->status.values[MT_CFSR];
        dump->cfsr_parts |= name.part;
    } else if (name.part) {
        /* A part is printed either alone or in its place within CFSR. */
        uint32_t unit = name.part & (0U - name.part);
        value = (value <= name.part / unit ? value * unit : value) & name.part;
        value |= dump->status.values[MT_CFSR] & ~name.part;
        dump->cfsr_parts |= name.part;
    }
    mt_fault_status_set(&dump->status, name.number, value);
    if (scan->mark_count < MT_MOST_MARKS)
        scan->marks[scan->mark_count++] = (struct mt_status_mark){rest.size, name};
}

/* The state within one line. */
struct reading {
    struct mt_register_scan *scan;
    struct mt_str rest;
    struct mt_str previous;
    struct mt_register_name name; /* that waits for its value */
    bool may_repeat; /* it names a PC, which the dump of the registers may give again */
    /* The latest words of 8 digits with only blanks between them, and what came before those. */
    uint32_t row[MOST_IN_ROW];
    size_t row_size;
    struct mt_register_name row_name;
    bool has_address;
    uint32_t address;
    bool follows_addr; /* as in CmBacktrace's "addr: A data: W" */
    bool has_numbers;  /* after the word "stack", if there is one */
    bool has_stack_words;
    bool is_stack_heading;
    struct mt_register_name names[MT_MOST_HEADINGS]; /* the latest words, while all are names */
    size_t name_count;
};

static void add_value(struct reading *reading, struct mt_register_name name, uint32_t value)
{
    if (name.kind == MT_NAMES_STATUS)
        add_status(reading->scan, name, value, reading->rest);
    else
        add_register(reading->scan, name, value, reading->may_repeat);
}

static struct mt_error *add_memory(struct reading *reading)
{
    struct mt_register_scan *scan = reading->scan;
    struct mt_register_dump *dump = extend(scan, scan->current.starts_with_memory);
    dump->starts_with_memory |= !dump->registers.known[MT_PC];
    for (size_t i = 0; scan->keeps_memory && i < reading->row_size; i++) {
        uint64_t address = (uint64_t)reading->address + 4 * i;
        if (address <= UINT32_MAX && dump->words.count < MOST_WORDS)
            MT_TRY(MT_VEC_PUSH(
                &dump->words,
                (struct mt_printed_word){(uint32_t)address, reading->row[i], dump->words.count}));
    }
    return NULL;
}

static struct mt_error *add_stack(struct reading *reading)
{
    struct mt_register_dump *dump = extend(reading->scan, false);
    reading->has_stack_words = true;
    for (size_t i = 0; reading->scan->keeps_memory && i < reading->row_size; i++)
        if (dump->stack.count < MOST_WORDS)
            MT_TRY(MT_VEC_PUSH(&dump->stack, reading->row[i]));
    return NULL;
}

static struct mt_error *end_row(struct reading *reading, bool ends_line)
{
    struct mt_register_scan *scan = reading->scan;
    struct mt_register_name first = reading->row_name;
    if (!reading->row_size) {
        /* It held only the next row's address. */
    } else if (first.kind) {
        /* Older versions of NuttX print "R0:" and "R8:", each with eight values. */
        bool is_list = scan->processor == MT_CORTEX_M && first.kind == MT_NAMES_REGISTER &&
                       (first.number == 0 || first.number == 8) && reading->row_size == 8;
        for (unsigned i = 1; is_list && i < 8; i++)
            add_register(
                scan,
                (struct mt_register_name){MT_NAMES_REGISTER,
                                          first.number + i == 15 ? MT_PC : first.number + i, 0},
                reading->row[i], false);
    } else if (ends_line && reading->row_size == scan->heading_count) {
        for (size_t i = 0; i < reading->row_size; i++)
            add_value(reading, scan->headings[i], reading->row[i]);
        scan->mark_count = 0;
    } else if (reading->has_address) {
        MT_TRY(add_memory(reading));
    } else if (ends_line && (scan->under_stack_heading || reading->is_stack_heading)) {
        MT_TRY(add_stack(reading));
    }
    reading->row_size = 0;
    reading->row_name = (struct mt_register_name){0};
    reading->has_address = false;
    return NULL;
}

/* Whether a gap has only these characters, apart from blanks and colors. */
static bool is_made_of(struct mt_str gap, const char *allowed)
{
    for (size_t i = 0; i < gap.size; i++) {
        if (gap.data[i] == '\033')
            while (i + 1 < gap.size && (gap.data[i] == '[' || gap.data[i] < '@'))
                i++;
        else if (!mt_is_blank(gap.data[i]) && (!gap.data[i] || !strchr(allowed, gap.data[i])))
            return false;
    }
    return true;
}

static bool assigns(struct mt_str gap)
{
    return mt_str_has(gap, ":") || mt_str_has(gap, "=");
}

/* The last word of the row turns out to be the address of the words that follow. */
static struct mt_error *start_addressed_row(struct reading *reading)
{
    bool is_value = reading->row_name.kind && reading->row_size == 1;
    uint32_t address = reading->row[--reading->row_size];
    MT_TRY(end_row(reading, false));
    reading->has_address = !is_value && address % 4 == 0;
    reading->address = address;
    return NULL;
}

static struct mt_error *add_to_row(struct reading *reading, struct mt_str gap, uint32_t value)
{
    /* ESP-IDF's "PC:SP" has no blank, and a logger's "[TICKS]" has no 0x. */
    bool follows_address = gap.size > 1 && is_made_of(gap, ":=|]>") &&
                           (assigns(gap) || mt_str_has(gap, "|") ||
                            (mt_str_has(gap, "]") && mt_str_starts(reading->previous, "0x")));
    if (reading->row_size && follows_address)
        MT_TRY(start_addressed_row(reading));
    else if (reading->row_size && (!is_made_of(gap, ",") || reading->row_size == MOST_IN_ROW))
        MT_TRY(end_row(reading, false));
    reading->row[reading->row_size++] = value;
    return NULL;
}

/* printf("%x") writes neither 0x nor leading zeros, so only the name shows that it is a value. */
static bool parse_value(const struct reading *reading, struct mt_str gap, struct mt_str word,
                        uint64_t *value)
{
    const struct mt_register_scan *scan = reading->scan;
    if (!reading->name.kind || !is_made_of(gap, ":=)]>"))
        return false;
    if (mt_parse_padded(word, value))
        return true;
    bool is_status = reading->name.kind == MT_NAMES_STATUS;
    /* Names such as t1 and a0 are common in any log. */
    if (!assigns(gap) || (scan->processor == MT_RV32 && !is_status && !scan->current.first_line &&
                          reading->name.number != MT_PC))
        return false;
    /* Zephyr prints mcause in decimal. */
    int64_t decimal;
    if (is_status && reading->name.number == MT_MCAUSE && word.size <= 2 &&
        mt_parse_int(word, &decimal)) {
        *value = (uint64_t)decimal;
        return true;
    }
    return mt_parse_hex(word, value);
}

static void read_label(struct reading *reading, struct mt_str gap, struct mt_str word)
{
    struct mt_register_name name =
        mt_register_named(reading->scan->processor, reading->previous, word);
    if (!name.kind || !is_made_of(gap, "|") || reading->name_count == MT_MOST_HEADINGS)
        reading->name_count = 0;
    if (name.kind)
        reading->names[reading->name_count++] = name;
    reading->has_numbers &= !mt_is_one_of(word, "stack");
    if (mt_is_one_of(word, "stack"))
        reading->is_stack_heading = !mt_is_one_of(reading->previous, "call");
    else if (mt_is_one_of(word, "trace backtrace overflow"))
        reading->is_stack_heading = false;
    /* A name may go on, as in "r0/a1", "LR [R14]" and "BFAR Address". */
    bool is_alias = is_made_of(gap, "/([") && !is_made_of(gap, "");
    if (reading->name.kind && name.number != MT_EXC_RETURN &&
        (is_alias ||
         (is_made_of(gap, "") && mt_is_one_of(word, "address addr register reg value"))))
        return;
    /* An ESP32's ROM prints the PC of the reset as it starts. */
    reading->name = mt_str_is(reading->previous, "Saved") && mt_str_starts(reading->rest, ":0x")
                        ? (struct mt_register_name){0}
                        : name;
    reading->may_repeat = mt_str_is(reading->previous, "at") || mt_str_is(word, "EPC");
}

static struct mt_error *read_word(struct reading *reading, struct mt_str gap, struct mt_str word)
{
    uint64_t value = 0;
    bool is_value = parse_value(reading, gap, word, &value) && value <= UINT32_MAX;
    bool is_full =
        word.size == (mt_str_starts(word, "0x") ? 10U : 8U) && mt_parse_hex(word, &value);
    if (!is_value && !is_full) {
        if (reading->row_size == 1 && reading->follows_addr && mt_is_one_of(word, "data value"))
            return start_addressed_row(reading);
        MT_TRY(end_row(reading, mt_str_has(gap, "|")));
        reading->follows_addr = mt_is_one_of(word, "addr address");
        read_label(reading, gap, word);
        return NULL;
    }
    if (is_value) {
        add_value(reading, reading->name, (uint32_t)value);
        reading->row_name = reading->name;
    }
    reading->name = (struct mt_register_name){0};
    reading->name_count = 0;
    reading->has_numbers = true;
    if (mt_take_annotation(&reading->rest).size)
        mt_str_eat(&reading->rest, MT_ESTIMATED_MARK);
    return add_to_row(reading, gap, (uint32_t)value);
}

static struct mt_error *read_words(struct mt_register_scan *scan, struct mt_str line)
{
    struct reading reading = {.scan = scan, .rest = line, .previous = MT_STR("")};
    for (;;) {
        struct mt_str gap = mt_take_gap(&reading.rest);
        struct mt_str word = mt_take_word(&reading.rest, NULL);
        if (!word.size)
            break;
        MT_TRY(read_word(&reading, gap, word));
        reading.previous = word;
    }
    MT_TRY(end_row(&reading, true));
    scan->under_stack_heading =
        reading.has_stack_words || (reading.is_stack_heading && !reading.has_numbers);
    scan->heading_count = reading.name_count > 1 ? reading.name_count : 0;
    memcpy(scan->headings, reading.names, scan->heading_count * sizeof *reading.names);
    return NULL;
}

/* Returns whether the line holds nothing else. */
static bool read_phrases(struct mt_register_scan *scan, struct mt_str line, bool is_title)
{
    struct mt_register_dump *dump = &scan->current;
    struct mt_fault_status status = dump->status;
    if (mt_fault_phrase_read(line, dump->exception, &status)) {
        extend(scan, false)->from_phrases = true;
        dump->status = status;
        return true;
    }
    uint32_t exception = mt_exception_named(line);
    if (!exception)
        return false;
    scan->exception = exception;
    scan->exception_line = scan->line;
    /* After a whole fault, the name is more likely the title of the next one. */
    if (is_title || (dump->first_line && scan->line - dump->last_line == 1))
        name_exception(extend(scan, false), exception);
    return false;
}

struct mt_error *mt_register_scan_line(struct mt_register_scan *scan, uint16_t machine,
                                       struct mt_str line)
{
    scan->mark_count = 0;
    if (machine != EM_ARM && machine != EM_RISCV)
        return NULL;
    scan->processor = machine == EM_ARM ? MT_CORTEX_M : MT_RV32;
    scan->line++;
    const struct mt_register_dump *dump = &scan->current;
    bool has_pc = dump->registers.known[MT_PC];
    bool is_title = mt_is_fault_title(line);
    /* Zephyr has a second title for the fault that was escalated. */
    bool is_subtitle =
        is_title && !has_pc && scan->title_line && scan->line - scan->title_line <= GAP_AFTER_NAME;
    if ((is_title && !is_subtitle) || mt_is_restart(line) ||
        scan->line - dump->last_line > (has_pc ? GAP_AFTER_PC : GAP_BEFORE_PC)) {
        mt_register_scan_end(scan);
        scan->in_other_core = false;
    }
    if (is_title)
        scan->title_line = scan->line;
    /* ESP-IDF prints the core that faulted first, and then the other one. */
    if (is_fault(dump) && mt_str_has(line, "Core ") && mt_str_has(line, " register dump:"))
        scan->in_other_core = true;
    if (mt_str_has(line, "abort() was called"))
        scan->in_other_core = false;
    if (scan->in_other_core || (machine == EM_ARM && read_phrases(scan, line, is_title)))
        return NULL;
    /* Zephyr's call trace labels each frame with "fp" and "ra". */
    bool was_in_trace = scan->in_trace;
    scan->in_trace = mt_str_has(line, "call trace:") || (was_in_trace && mt_str_has(line, " ra: "));
    return was_in_trace && scan->in_trace ? NULL : read_words(scan, line);
}

const struct mt_fault_status *mt_register_scan_first_status(const struct mt_register_scan *scan)
{
    return scan->has_first ? &scan->first_status : &scan->current.status;
}

void mt_status_mark_put(struct mt_buf *text, const struct mt_register_scan *scan,
                        const struct mt_status_mark *mark)
{
    struct mt_fault_status status = scan->current.status;
    if (mark->name.part)
        status.values[MT_CFSR] &= mark->name.part;
    mt_fault_register_put(text, &status, mark->name.number);
}

void mt_register_scan_deinit(struct mt_register_scan *scan)
{
    clear(&scan->last);
    clear(&scan->current);
}
