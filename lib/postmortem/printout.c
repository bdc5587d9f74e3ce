#include "postmortem/printout.h"

#include <elf.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "crash/fault_phrases.h"
#include "crash/labels.h"
#include "crash/words.h"
#include "postmortem/elf_check.h"
#include "symbol/vectors.h"
#include "unwind/exception_frame.h"
#include "unwind/unwind.h"

/* A Cortex-M's exception frame. */
enum { FRAME_LR = 20, FRAME_PC = 24, FRAME_XPSR = 28, BASIC_FRAME = 32, FPU_FRAME = 104 };
enum { XPSR_PADDED = 1 << 9, XPSR_THUMB = 1 << 24 };
#define USUAL_RETURN UINT32_C(0xFFFFFFFD)
enum { WORD = 4, FEWEST_STACK_WORDS = 4 };

/* How far before a fault's first register its task may be named. */
enum { NAME_REACH = 8 };

/* Some devices end their lines with LF CR. */
static struct mt_str take_line(struct mt_str *text)
{
    struct mt_str line = mt_take_line(text).text;
    mt_str_eat(text, "\r");
    return line;
}

/* Finds the name in a line such as "Fault on thread NAME", which comes before the registers, or in
 * one that comes after them. */
static bool find_task_name(struct mt_str line, bool is_before, struct mt_str *name)
{
    static const struct {
        bool is_before;
        const char *label;
        const char *opening;
        const char *closing;
    } forms[] = {
        {true, "Fault on thread ", "", ""},    /* CmBacktrace */
        {true, "在线程(", "", ")中发生"},      /* CmBacktrace in Chinese */
        {false, "Current thread: ", "(", ")"}, /* Zephyr */
        {false, "fault on thread: ", "", ""},  /* RT-Thread */
    };
    for (size_t i = 0; i < MT_COUNT(forms); i++) {
        size_t at = mt_str_find(line, mt_str_of(forms[i].label));
        if (at == MT_STR_NOWHERE || forms[i].is_before != is_before)
            continue;
        struct mt_str rest = mt_str_tail(line, at + strlen(forms[i].label));
        if (forms[i].opening[0])
            mt_str_split(&rest, forms[i].opening[0]);
        *name = mt_str_trim(mt_str_split(&rest, '\033'));
        for (at = name->size; forms[i].closing[0] && at; at--)
            if (mt_str_starts(mt_str_tail(*name, at - 1), forms[i].closing)) {
                name->size = at - 1;
                break;
            }
        return true;
    }
    return false;
}

/* Whether a line between two faults is something else than a handler's titles and call trace. */
static bool is_other_output(struct mt_str line)
{
    struct mt_str name;
    if (mt_is_restart(line))
        return true;
    if (mt_is_fault_title(line) || mt_exception_named(line) || find_task_name(line, false, &name))
        return false;
    bool has_text = false;
    for (;;) {
        struct mt_str gap = mt_take_gap(&line);
        struct mt_str word = mt_take_word(&line, NULL);
        if (!word.size) /* a logger's prefix alone ends with a colon */
            return has_text && !mt_str_has(gap, ":");
        if (mt_is_one_of(word, "fault fatal exception ra"))
            return false;
        has_text |= word.data[0] > '9';
    }
}

/* The latest faults that follow each other directly. */
struct run {
    int64_t count;
    int64_t second_line; /* where the second of them begins */
    int64_t line_before; /* the last line of the fault before them, or 0 */
    int64_t last_line;
    struct mt_str rest; /* the text after line `line` */
    int64_t line;
};

static void add_to_run(struct run *run, const struct mt_register_dump *dump)
{
    bool is_apart = !run->count;
    while (run->line + 1 < dump->first_line) {
        struct mt_str line = take_line(&run->rest);
        is_apart |= ++run->line > run->last_line && !is_apart && is_other_output(line);
    }
    if (is_apart) {
        run->count = 0;
        run->line_before = run->last_line;
    }
    if (++run->count == 2)
        run->second_line = dump->first_line;
    run->last_line = dump->last_line;
}

/* Reads the lines before line `end`. */
static struct mt_error *scan_as(struct mt_context *context, uint16_t machine, struct mt_str text,
                                int64_t end, struct mt_register_scan *scan, struct run *run)
{
    *run = (struct run){.rest = text};
    for (int64_t line = 1, count = 0;; line++) {
        bool is_over = !text.size || line == end;
        if (is_over)
            mt_register_scan_end(scan);
        else
            MT_TRY(mt_register_scan_line(scan, machine, take_line(&text)));
        if (scan->count > count)
            add_to_run(run, &scan->last);
        count = scan->count;
        if (is_over)
            return NULL;
        MT_TRY(mt_context_check(context));
    }
}

/* Zephyr prints "unknown" for a thread without a name, and any bytes for one that is overwritten.
 */
static bool is_name(struct mt_str name)
{
    for (struct mt_str rest = name; rest.size;) {
        uint32_t code = mt_utf8_take(&rest);
        if (code < ' ' || code == 0x7F || code == MT_UTF8_REPLACEMENT)
            return false;
    }
    return name.size && !mt_str_is(name, "unknown");
}

static void read_task_name(struct mt_str text, const struct run *run,
                           struct mt_printouts *printouts)
{
    const struct mt_register_dump *dump = &printouts->scan.last;
    int64_t first = MT_MAX(dump->first_line - NAME_REACH, run->line_before + 1);
    int64_t end = run->count > 1 ? run->second_line : printouts->later_line;
    for (int64_t number = 1; text.size && number != end; number++) {
        struct mt_str name, line = take_line(&text);
        if (number > dump->last_line && mt_is_restart(line))
            return;
        if (number < first || !((number <= dump->last_line && find_task_name(line, true, &name)) ||
                                (number >= dump->first_line && find_task_name(line, false, &name))))
            continue;
        if (is_name(name) && name.size < sizeof printouts->task)
            memcpy(printouts->task, name.data, name.size);
        return;
    }
}

/* Both processors have a PC and an SP, but each has names that the other lacks. */
static bool names_processor(const struct mt_register_dump *dump, enum mt_processor processor)
{
    const bool *known = dump->registers.known;
    if (processor == MT_CORTEX_M)
        return known[MT_ARM_LR] || known[MT_XPSR] || dump->status.known[MT_CFSR];
    return known[MT_RV_RA] || known[MT_MSTATUS] || dump->status.known[MT_MCAUSE];
}

struct mt_error *mt_printout_scan(const struct mt_device *device, struct mt_str text,
                                  struct mt_printouts *printouts)
{
    const struct mt_program *program = device->program;
    bool is_arm = program->processor == MT_CORTEX_M;
    uint16_t machine = is_arm ? EM_ARM : EM_RISCV;
    struct mt_register_scan *scan = &printouts->scan;
    struct run run, unused;
    scan->keeps_memory = true;
    MT_TRY(scan_as(device->context, machine, text, 0, scan, &run));
    printouts->count = scan->count;
    printouts->run = run.count;
    printouts->later_line = scan->later_line;
    if (run.count > 1) {
        mt_register_scan_deinit(scan);
        *scan = (struct mt_register_scan){.keeps_memory = true};
        MT_TRY(scan_as(device->context, machine, text, run.second_line, scan, &unused));
    }
    if (scan->last.first_line)
        read_task_name(text, &run, printouts);
    if (names_processor(&scan->last, program->processor))
        return NULL;
    struct mt_register_scan other = {0};
    MT_TRY(scan_as(device->context, is_arm ? EM_RISCV : EM_ARM, text, 0, &other, &unused));
    if (!names_processor(&other.last, is_arm ? MT_RV32 : MT_CORTEX_M))
        return NULL;
    return mt_error_new("%s:%" PRId64 ": this fault printout is of a %s processor, which %s is not "
                        "for; give the ELF that was flashed",
                        device->name, other.last.first_line, is_arm ? "RISC-V" : "Cortex-M",
                        program->path);
}

static int compare_words(const void *left, const void *right)
{
    const struct mt_printed_word *a = left;
    const struct mt_printed_word *b = right;
    return a->address != b->address ? MT_COMPARE(a->address, b->address)
                                    : MT_COMPARE(a->order, b->order);
}

/* Words without addresses can only be placed at the stack pointer. If all are addresses of code,
 * they are a backtrace instead. */
static struct mt_error *place_stack(struct mt_device *device, struct mt_register_dump *dump)
{
    size_t code = 0;
    for (size_t i = 0; i < dump->stack.count; i++)
        code += mt_image_is_code(device->program->image, dump->stack.items[i]);
    if (dump->words.count || dump->stack.count < FEWEST_STACK_WORDS || code == dump->stack.count)
        return NULL;
    unsigned sp = mt_stack_pointer(device->program->processor);
    if (!device->registers.known[sp])
        return mt_device_note(device,
                              "the printed words of the stack are not used, because neither "
                              "their addresses nor the stack pointer is printed");
    uint64_t address = device->registers.values[sp];
    for (size_t i = 0; i < dump->stack.count && address <= UINT32_MAX - WORD; i++, address += WORD)
        MT_TRY(MT_VEC_PUSH(&dump->words,
                           (struct mt_printed_word){(uint32_t)address, dump->stack.items[i], i}));
    return mt_device_note(device, "the printed words of the stack have no addresses, and are "
                                  "assumed to start at the stack pointer");
}

/* A row at an address of code is some other output, which must not hide the ELF file's bytes. */
static struct mt_error *fill_memory(struct mt_device *device, struct mt_register_dump *dump)
{
    MT_VEC_SORT(&dump->words, compare_words);
    for (size_t i = 0; i < dump->words.count; i++) {
        const struct mt_printed_word *word = &dump->words.items[i];
        if ((i && word[-1].address == word->address) ||
            mt_image_is_code(device->program->image, word->address))
            continue;
        MT_TRY(mt_memory_add_word(&device->memory, word->address, word->value));
    }
    mt_memory_finish(&device->memory);
    return NULL;
}

static bool holds(const struct mt_device *device, uint64_t address, unsigned number)
{
    uint32_t word;
    return mt_device_word(device, address, &word) &&
           (!device->registers.known[number] || word == device->registers.values[number]);
}

/* Finds the exception frame that the printed registers were taken from. */
static bool find_frame(const struct mt_device *device, const struct mt_register_dump *dump,
                       uint32_t *frame, uint32_t *xpsr)
{
    for (size_t i = 0; i < dump->words.count; i++) {
        *frame = dump->words.items[i].address - FRAME_PC;
        if (dump->words.items[i].value == device->registers.values[MT_PC] &&
            holds(device, *frame, 0) && holds(device, *frame + FRAME_LR, MT_ARM_LR) &&
            holds(device, *frame + FRAME_XPSR, MT_XPSR) &&
            mt_device_word(device, *frame + FRAME_XPSR, xpsr) &&
            (device->registers.known[MT_XPSR] || *xpsr & XPSR_THUMB))
            return true;
    }
    return false;
}

static bool is_frame_size(uint32_t size)
{
    return (size & ~(uint32_t)WORD) == BASIC_FRAME || (size & ~(uint32_t)WORD) == FPU_FRAME;
}

static void leave_frame_as(struct mt_device *device, uint32_t frame, uint32_t xpsr,
                           uint32_t exc_return)
{
    mt_register_set(&device->registers, MT_ARM_SP,
                    frame + mt_exception_frame_size(device, exc_return) +
                        (xpsr & XPSR_PADDED ? WORD : 0));
}

/* The backtrace that follows from one size of the exception frame. */
struct reading {
    struct mt_stack stack;
    size_t sure;     /* how many frames were found without a scan */
    bool is_whole;   /* it reaches the stack's first function */
    bool is_refuted; /* it ends early, although the words that it needs were printed */
};

static struct mt_error *read_as(struct mt_device *device, uint32_t frame, uint32_t xpsr,
                                uint32_t exc_return, struct reading *reading)
{
    leave_frame_as(device, frame, xpsr, exc_return);
    struct mt_stack *stack = &reading->stack;
    MT_TRY(mt_unwind(device, &device->registers, false, (struct mt_stack_bounds){0}, stack));
    while (reading->sure < stack->frames.count &&
           stack->frames.items[reading->sure].found_by != MT_BY_SCAN)
        reading->sure++;
    reading->is_whole = reading->sure == stack->frames.count && !stack->note.size;
    const struct mt_stack_frame *last =
        reading->sure ? &stack->frames.items[reading->sure - 1] : NULL;
    uint32_t word;
    reading->is_refuted = !reading->is_whole && last && last->has_cfa &&
                          mt_device_word(device, last->cfa - WORD, &word);
    return NULL;
}

static size_t count_common_frames(const struct reading *a, const struct reading *b)
{
    size_t count = 1;
    while (count < MT_MIN(a->sure, b->sure) &&
           a->stack.frames.items[count].lookup == b->stack.frames.items[count].lookup)
        count++;
    return count;
}

/* With lazy stacking, the room for the FPU's registers keeps the frames of calls that have
 * returned. Those make the shorter frame look right too, so a tie goes to the longer one. */
static bool holds_fpu(struct mt_device *device, const struct reading *with,
                      const struct reading *without)
{
    if (!mt_cortex_m_may_use_fpu(device->program->image))
        return !without->is_whole && with->sure > without->sure;
    bool has_fpu = with->is_whole || (!without->is_whole && with->sure > without->sure);
    const struct reading *taken = has_fpu ? with : without, *other = has_fpu ? without : with;
    bool is_alone = taken->is_whole ? !other->is_whole : other->is_refuted && !taken->is_refuted;
    size_t common = count_common_frames(with, without);
    if (!is_alone && common < taken->sure)
        device->sure_frames = common;
    return has_fpu;
}

/* Only EXC_RETURN says whether the frame has the FPU's registers. Without it, both are tried. */
static struct mt_error *leave_frame(struct mt_device *device, uint32_t frame, uint32_t xpsr)
{
    if (device->registers.known[MT_EXC_RETURN]) {
        leave_frame_as(device, frame, xpsr, device->registers.values[MT_EXC_RETURN]);
        return NULL;
    }
    const uint32_t fpu_return = USUAL_RETURN & ~(uint32_t)MT_EXC_NO_FPU;
    struct reading with = {0}, without = {0};
    struct mt_error *error = read_as(device, frame, xpsr, fpu_return, &with);
    if (!error)
        error = read_as(device, frame, xpsr, USUAL_RETURN, &without);
    bool has_fpu = !error && holds_fpu(device, &with, &without);
    mt_stack_deinit(&with.stack);
    mt_stack_deinit(&without.stack);
    MT_TRY(error);
    leave_frame_as(device, frame, xpsr, has_fpu ? fpu_return : USUAL_RETURN);
    return mt_device_note(device,
                          "the printout lacks EXC_RETURN; its exception frame is taken to %s the "
                          "FPU's registers%s",
                          has_fpu ? "hold" : "lack",
                          device->sure_frames ? ", but the stack does not settle that, so the "
                                                "frames that depend on it are guesses"
                                              : "");
}

/* Handlers print as "SP" that of the code that faulted, the address of the exception frame, or
 * their own. CmBacktrace prints none, and starts the stack above the frame. */
static struct mt_error *find_arm_sp(struct mt_device *device, const struct mt_register_dump *dump,
                                    uint32_t first_word)
{
    struct mt_registers *registers = &device->registers;
    bool has_sp = registers->known[MT_ARM_SP];
    uint32_t sp = registers->values[MT_ARM_SP];
    uint32_t frame, xpsr = registers->values[MT_XPSR];
    if (find_frame(device, dump, &frame, &xpsr))
        return has_sp && is_frame_size(sp - frame) ? NULL : leave_frame(device, frame, xpsr);
    xpsr = registers->values[MT_XPSR];
    if (!has_sp && registers->known[MT_EXC_RETURN] && registers->known[MT_PSP] &&
        registers->values[MT_EXC_RETURN] & MT_EXC_ON_PSP)
        return leave_frame(device, registers->values[MT_PSP], xpsr);
    if (!dump->words.count ||
        (has_sp && (dump->starts_with_memory || !is_frame_size(first_word - sp))))
        return NULL;
    /* Older versions of CmBacktrace leave the padding in. */
    mt_register_set(registers, MT_ARM_SP, first_word | (xpsr & XPSR_PADDED ? WORD : 0));
    return NULL;
}

static struct mt_error *take_memory(struct mt_device *device, struct mt_register_dump *dump)
{
    MT_TRY(place_stack(device, dump));
    uint32_t first_word = dump->words.count ? dump->words.items[0].address : 0;
    MT_TRY(fill_memory(device, dump));
    struct mt_registers *registers = &device->registers;
    unsigned sp = mt_stack_pointer(device->program->processor);
    bool had_sp = registers->known[sp];
    if (device->program->processor == MT_CORTEX_M)
        MT_TRY(find_arm_sp(device, dump, first_word));
    else if (!had_sp && dump->words.count)
        mt_register_set(registers, sp, first_word);
    if (!dump->words.count)
        return mt_device_note(device, "the printout has no words of the stack, so at most the "
                                      "faulting function and its caller are known");
    return !had_sp && registers->values[sp] - first_word <= WORD
               ? mt_device_note(device, "the printout lacks the stack pointer, which is assumed to "
                                        "be where its words of the stack start")
               : NULL;
}

struct mt_error *mt_printout_use(struct mt_device *device, struct mt_printouts *printouts,
                                 bool ignore_build_id, bool *found)
{
    struct mt_register_scan *scan = &printouts->scan;
    struct mt_register_dump *dump = &scan->last;
    *found = dump->first_line;
    if (!*found)
        return NULL;
    device->kind = "printout";
    device->registers = dump->registers;
    device->fault = dump->status;
    if (printouts->run > 1)
        MT_TRY(mt_device_note(
            device,
            "the log has %" PRId64 " fault printouts, and the last %" PRId64
            " have no other output between them; the first of those, from line %" PRId64
            ", is shown, because it probably caused the rest",
            printouts->count, printouts->run, dump->first_line));
    else if (scan->count > 1)
        MT_TRY(mt_device_note(device,
                              "the log has %" PRId64
                              " fault printouts, and this is the last, from line %" PRId64
                              "; unless the device restarted, the first, from line %" PRId64
                              ", may have caused the others",
                              scan->count, dump->first_line, scan->first_line));
    if (printouts->later_line)
        MT_TRY(mt_device_note(device,
                              "a later fault seems to begin at line %" PRId64
                              ", but it has no PC, so the one from line %" PRId64 " is shown",
                              printouts->later_line, dump->first_line));
    if (dump->from_phrases)
        MT_TRY(
            mt_device_note(device, "the fault registers are inferred from the printout's words"));
    const struct mt_registers *printed = &dump->registers;
    device->registers_are_suspect = printed->known[MT_XPSR] &&
                                    !(printed->values[MT_XPSR] & XPSR_THUMB) &&
                                    printed->values[MT_PC] & 1;
    /* A handler that is lost in this way prints no true name either. */
    mt_buf_puts(&device->printed_task, device->registers_are_suspect ? "" : printouts->task);
    MT_TRY(mt_buf_error(&device->printed_task));
    if (device->registers_are_suspect)
        MT_TRY(mt_device_note(device, "no processor saves this PC and xPSR, so the handler printed "
                                      "a damaged frame or none, and the place of the fault is "
                                      "probably wrong"));
    MT_TRY(take_memory(device, dump));
    device->registers.values[MT_PC] &= ~1U;
    if (device->program->processor == MT_RV32)
        mt_register_set(&device->registers, 0, 0);
    return mt_elf_check_addresses(device, ignore_build_id);
}

/* A Cortex-M's record has the PC that faulted in the exception frame, among its memory. */
static bool has_pc(const struct mt_device *device, uint32_t pc)
{
    const struct mt_registers *registers = &device->registers;
    uint32_t on_msp = 0, on_psp = 0;
    mt_device_word(device, (uint64_t)registers->values[MT_ARM_SP] + FRAME_PC, &on_msp);
    mt_device_word(device, (uint64_t)registers->values[MT_PSP] + FRAME_PC, &on_psp);
    return pc == registers->values[MT_PC] || pc == registers->values[MT_MEPC] || pc == on_msp ||
           pc == on_psp;
}

struct mt_error *mt_printout_note_unused(struct mt_device *device,
                                         const struct mt_printouts *printouts)
{
    const struct mt_register_scan *scan = &printouts->scan;
    uint32_t pc = scan->last.registers.values[MT_PC];
    if (!scan->count || has_pc(device, pc))
        return NULL;
    return mt_device_note(device,
                          "the crash record is shown, but line %" PRId64 " also has a fault "
                          "printout, with the PC 0x%" PRIx32 "; for that one, give only its lines",
                          scan->last.first_line, pc);
}
