#include "crash/fault.h"

#include <assert.h>
#include <elf.h>

#include "base/number.h"
#include "crash/labels.h"
#include "crash/location_text.h"
#include "crash/words.h"

/* Where flash starts at address 0, sizes and status words below this look like code addresses. */
enum { SMALL_VALUE_LIMIT = 1 << 24 };

enum { MIN_UNPADDED_DIGITS = 3, STATIC_PROGRAM_START = 0x400000 };

/* From here up, a Cortex-M's return address is a code for returning from an exception. */
#define FIRST_EXCEPTION_RETURN UINT64_C(0xFFFFFF00)

struct number {
    struct mt_str text;
    uint64_t value;
    enum mt_label_role role;
    bool has_stack_pointer; /* it is the first half of ESP-IDF's PC:SP */
    bool annotated;
    bool is_listed;       /* it is a frame of a backtrace */
    bool may_be_decimal;  /* read that way, it is an address of code too */
    bool is_of_last_boot; /* an ESP32's ROM prints the pc of the reset as it starts */
    bool is_in_prose;     /* as in "called at PC", which a dump of the registers may follow */
};

/* Whether a small value is an address of code, as far as its label and the instructions show. */
static bool is_credible(const struct number *number, const struct mt_code_site *site, bool is_arm)
{
    if (number->role != MT_ROLE_UNKNOWN)
        return number->role != MT_ROLE_QUANTITY;
    if (is_arm) /* a pointer to Thumb code is odd */
        return number->value & 1 && (site->follows_call || site->starts_function || !site->decoded);
    return site->follows_call || !site->decoded;
}

/* Chooses the address to look up for a number, and tells whether that choice is an inference. */
static uint64_t choose_address(const struct mt_image *elf, const struct number *number,
                               const struct mt_code_site *site, struct mt_printout *printout,
                               bool *estimated)
{
    uint16_t machine = mt_image_machine(elf);
    uint64_t address = number->value;
    uint64_t call_site = mt_image_call_site(elf, address);
    uint64_t thumb_bit = machine == EM_ARM;
    bool repeats_pc = printout->has_pc && (address | thumb_bit) == (printout->pc | thumb_bit);
    bool is_caller = number->is_listed && printout->list_size > 1;
    if (number->role == MT_ROLE_PC || (number->role == MT_ROLE_FUNCTION && site->starts_function))
        return address;
    if (is_caller && printout->after_handler)
        return address;
    /* ESP-IDF subtracts the size of a call from the pc too. */
    if (!is_caller && (number->is_listed || number->role != MT_ROLE_RETURN) &&
        (repeats_pc || (machine == EM_XTENSA && printout->has_pc && address + 3 == printout->pc))) {
        /* After another backtrace, the pc may be that of an earlier crash. */
        *estimated = site->follows_call && printout->lists > printout->pc_lists + number->is_listed;
        return printout->pc;
    }
    if (number->role == MT_ROLE_RETURN) {
        bool is_contradicted = site->decoded && !site->follows_call &&
                               (repeats_pc || site->starts_function || site->starts_call);
        *estimated = is_contradicted || !site->decoded;
        return is_contradicted ? address : call_site;
    }
    if (number->has_stack_pointer && printout->list_size == 1)
        return address;
    if (!site->decoded) {
        *estimated = true;
        bool is_return = thumb_bit ? address & thumb_bit && !site->starts_function
                                   : is_caller && !number->has_stack_pointer;
        return is_return ? call_site : address;
    }
    *estimated = site->follows_call;
    return mt_backtrace_is_return(&printout->backtrace, site, !number->has_stack_pointer)
               ? call_site
               : address;
}

/* A frame outside the ELF file's code is counted: it is in a ROM, or the file is the wrong one. */
static struct mt_error *add_outside(struct mt_symbolizer *symbolizer, const struct number *number,
                                    struct mt_crash *crash)
{
    crash->printout.backtrace.has_callee = false;
    crash->printout.outside_pcs += number->role == MT_ROLE_PC;
    if (number->role != MT_ROLE_BACKTRACE || !number->value ||
        (number->value >= FIRST_EXCEPTION_RETURN && number->value <= UINT32_MAX))
        return NULL;
    return mt_resolve_address(symbolizer, number->text, number->value, MT_USE_LISTED, crash);
}

static enum mt_frame_use use_of(const struct number *number)
{
    if (number->is_of_last_boot)
        return MT_USE_VALUE;
    if (number->is_listed)
        return MT_USE_LISTED;
    if (number->role == MT_ROLE_PC)
        return MT_USE_PC;
    if (number->role == MT_ROLE_RETURN)
        return MT_USE_RETURN;
    return number->role == MT_ROLE_PLACE ? MT_USE_PLACE : MT_USE_VALUE;
}

static struct mt_error *rewrite_number(struct mt_symbolizer *symbolizer, struct number number,
                                       struct mt_crash *crash, struct mt_buf *out)
{
    struct mt_image *elf = symbolizer->elf;
    struct mt_printout *printout = &crash->printout;
    /* The top two bits of an Xtensa return address hold the size of the register window. */
    if (mt_image_machine(elf) == EM_XTENSA && number.role == MT_ROLE_RETURN && number.value >> 31)
        number.value = (number.value & 0x3FFFFFFF) | 0x40000000;
    if (number.is_listed && !printout->list_size++)
        printout->lists++;
    if (number.role == MT_ROLE_PC && !number.is_of_last_boot) {
        printout->pcs += !number.is_listed && !number.is_in_prose &&
                         (!printout->has_pc || printout->pc != number.value);
        printout->has_pc = true;
        printout->pc_lists = printout->lists;
        printout->pc = number.value;
        printout->backtrace = (struct mt_backtrace){0};
    }
    struct mt_code_site site;
    MT_TRY(mt_code_site_inspect(elf, number.value, &site));
    bool may_return = site.follows_call && number.role != MT_ROLE_PC;
    if (!number.value || (!mt_image_is_code(elf, number.value) && !may_return))
        return add_outside(symbolizer, &number, crash);
    if (number.value < SMALL_VALUE_LIMIT &&
        !is_credible(&number, &site, mt_image_machine(elf) == EM_ARM)) {
        crash->skipped_values += number.role == MT_ROLE_UNKNOWN;
        return NULL;
    }
    bool estimated = false;
    uint64_t address = choose_address(elf, &number, &site, printout, &estimated);
    MT_TRY(mt_backtrace_step(&printout->backtrace, elf, address));
    MT_TRY(mt_resolve_address(symbolizer, number.text, address, use_of(&number), crash));
    struct mt_resolved_frame *frame = MT_VEC_LAST(&crash->frames);
    estimated |= number.may_be_decimal;
    frame->estimated = estimated;
    printout->after_handler = mt_is_signal_return(mt_outermost_function(frame));
    if (frame->location_count && !number.annotated) {
        mt_buf_puts(out, " <");
        mt_format_locations(out, frame, MT_STR(", "));
        mt_buf_puts(out, estimated ? ">" MT_ESTIMATED_MARK : ">");
    }
    return NULL;
}

/* What the words of a line have shown so far. */
struct line_state {
    enum mt_label_role role;
    struct mt_str previous;
    bool after_label; /* `previous` itself gave the role */
    bool has_heading;
    bool has_index;
    bool is_in_prose;
    bool is_stack_pointer;
    bool is_of_last_boot;
    bool is_numbered; /* as in "#2" */
    size_t numbers;
    size_t listed;
    size_t words;
    size_t registers; /* how many of the words name one */
    enum mt_label_role columns[MT_MAX_COLUMNS];
};

static bool is_register(enum mt_label_role role)
{
    return role == MT_ROLE_PC || role == MT_ROLE_RETURN || role == MT_ROLE_REGISTER;
}

/* printf("%x") writes neither 0x nor leading zeros, so only a label shows that it is an address. */
static bool parse_unpadded(const struct mt_image *elf, const struct line_state *state,
                           struct number *number)
{
    struct mt_str rest = number->text;
    mt_str_take(&rest, mt_is_alpha);
    if (number->text.size < MIN_UNPADDED_DIGITS || !rest.size ||
        !mt_parse_hex(number->text, &number->value))
        return false;
    int64_t decimal;
    number->may_be_decimal =
        mt_parse_int(number->text, &decimal) && mt_image_is_code(elf, (uint64_t)decimal);
    if (state->role == MT_ROLE_PC || state->role == MT_ROLE_RETURN)
        return state->after_label;
    if (!mt_image_is_code(elf, number->value))
        return false;
    if (state->role == MT_ROLE_BACKTRACE)
        return number->text.size > MIN_UNPADDED_DIGITS && (state->after_label || state->listed);
    return state->role == MT_ROLE_PLACE && number->value >= SMALL_VALUE_LIMIT;
}

static void read_word(struct line_state *state, struct mt_printout *printout, uint16_t machine,
                      struct mt_str gap, struct mt_str word)
{
    bool is_index = mt_is_digit(word.data[0]);
    /* A word after the first frame ends a list. */
    if (state->role == MT_ROLE_BACKTRACE && state->listed && !is_index)
        state->role = MT_ROLE_UNKNOWN;
    enum mt_label_role own = mt_role_after(MT_ROLE_UNKNOWN, state->previous, word, machine);
    state->role = mt_role_after(state->role, state->previous, word, machine);
    state->after_label = own != MT_ROLE_UNKNOWN && own == state->role;
    if (is_index && mt_str_ends(gap, "#")) {
        if (state->role == MT_ROLE_UNKNOWN)
            state->role = MT_ROLE_PLACE;
        if (mt_str_is(word, "0") || mt_str_is(word, "00"))
            printout->list_size = 0;
        state->is_numbered = !state->numbers;
    } else if (!state->numbers && !is_register(own)) {
        state->is_numbered = false; /* as in "error #5 at" */
    }
    /* NuttX starts each line of one backtrace with the name of its function. */
    if (own == MT_ROLE_BACKTRACE && !mt_str_ends(word, "dumpstack"))
        printout->list_size = 0;
    state->has_heading |= state->role == MT_ROLE_BACKTRACE;
    state->has_index |= is_index && word.size <= 2;
    state->is_in_prose = mt_str_is(state->previous, "at");
    if (is_register(own) && state->registers < MT_MAX_COLUMNS)
        state->columns[state->registers++] = own;
    state->words++;
    state->previous = word;
}

/* Sets the number's role, and whether it is part of a backtrace. `rest` follows it in the line. */
static void place_number(const struct line_state *state, const struct mt_printout *printout,
                         struct mt_str gap, struct mt_str rest, struct number *number)
{
    number->role = state->role;
    if (!state->words && state->numbers < printout->column_count)
        number->role = printout->columns[state->numbers];
    /* glibc writes "[0xADDRESS]" for a static program, and kernels write "[<ADDRESS>]". */
    bool starts_message = !state->words || (number->value >= STATIC_PROGRAM_START &&
                                            (mt_str_has(gap, ":") || mt_str_has(gap, "]")));
    bool is_framed = mt_str_ends(gap, "[<") ||
                     (starts_message && mt_str_ends(gap, "[") &&
                      mt_str_starts(number->text, "0x") && mt_str_is(mt_str_trim_end(rest), "]"));
    if (number->role == MT_ROLE_UNKNOWN && (is_framed || printout->under_heading))
        number->role = MT_ROLE_PLACE;
    if (is_register(number->role))
        number->is_listed = !state->listed && number->role != MT_ROLE_REGISTER &&
                            (state->is_numbered || (printout->under_heading && state->has_index));
    else
        number->is_listed = number->role == MT_ROLE_BACKTRACE ||
                            (number->role == MT_ROLE_PLACE &&
                             (is_framed || printout->under_heading || state->is_numbered));
    number->has_stack_pointer = number->role == MT_ROLE_BACKTRACE && rest.size > 1 &&
                                rest.data[0] == ':' && mt_hex_digit(rest.data[1]) >= 0;
    number->is_in_prose = state->is_in_prose;
}

static void end_line(const struct line_state *state, struct mt_printout *printout)
{
    /* The frames under a heading such as "Backtrace:" end at the first line without a number. */
    if (!state->numbers)
        printout->under_heading = state->has_heading;
    if (!state->listed && !printout->under_heading && !state->is_numbered)
        printout->list_size = 0;
    bool is_header = !state->numbers && state->words > 1 && state->registers == state->words;
    printout->column_count = is_header ? state->registers : 0;
    memcpy(printout->columns, state->columns, printout->column_count * sizeof *state->columns);
}

/* Explains the word that ends where `line` starts, if it is the value of a fault register. */
static void add_meaning(const struct mt_register_scan *scan, struct mt_str *line,
                        struct mt_buf *out)
{
    for (size_t i = 0; i < scan->mark_count; i++) {
        const struct mt_status_mark *mark = &scan->marks[i];
        if (mark->rest_size != line->size)
            continue;
        struct mt_str earlier = mt_take_annotation(line);
        mt_buf_add(out, earlier);
        if (earlier.size)
            return;
        size_t start = out->size;
        mt_buf_puts(out, " <");
        mt_status_mark_put(out, scan, mark);
        if (out->size > start + strlen(" <"))
            mt_buf_char(out, '>');
        else
            out->size = start;
    }
}

struct mt_error *mt_rewrite_fault(struct mt_symbolizer *symbolizer, struct mt_str line,
                                  struct mt_crash *crash, struct mt_buf *out)
{
    assert(symbolizer->elf);
    struct mt_printout *printout = &crash->printout;
    struct line_state state = {.previous = MT_STR("")};
    MT_TRY(mt_register_scan_line(&printout->registers, mt_image_machine(symbolizer->elf), line));
    while (line.size) {
        struct mt_str gap = mt_take_gap(&line);
        struct number number = {
            .text = mt_take_word(&line, state.role == MT_ROLE_BACKTRACE ? symbolizer->elf : NULL)};
        mt_buf_add(out, gap);
        mt_buf_add(out, number.text);
        if (!number.text.size)
            break;
        if (!mt_parse_padded(number.text, &number.value) &&
            !parse_unpadded(symbolizer->elf, &state, &number)) {
            state.is_of_last_boot =
                mt_str_is(state.previous, "Saved") && mt_str_starts(line, ":0x");
            read_word(&state, printout, mt_image_machine(symbolizer->elf), gap, number.text);
            add_meaning(&printout->registers, &line, out);
            continue;
        }
        add_meaning(&printout->registers, &line, out);
        struct mt_str annotation = mt_take_annotation(&line);
        number.annotated = annotation.size > 0;
        if (number.annotated && mt_str_eat(&line, MT_ESTIMATED_MARK))
            annotation.size += strlen(MT_ESTIMATED_MARK);
        place_number(&state, printout, gap, line, &number);
        number.is_of_last_boot = state.is_of_last_boot;
        if (number.role != MT_ROLE_REGISTER && number.role != MT_ROLE_COUNT &&
            !state.is_stack_pointer)
            MT_TRY(rewrite_number(symbolizer, number, crash, out));
        mt_buf_add(out, annotation);
        state.is_stack_pointer = number.has_stack_pointer && !state.is_stack_pointer;
        state.role = state.role == MT_ROLE_BACKTRACE ? state.role : MT_ROLE_UNKNOWN;
        state.previous = MT_STR("");
        state.after_label = false;
        state.listed += number.is_listed;
        state.numbers++;
    }
    end_line(&state, printout);
    return NULL;
}
