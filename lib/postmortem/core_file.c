#include "postmortem/core_file.h"

#include <gelf.h>

#include "base/cursor.h"

enum {
    NOTE_RISCV_CSR = 0x900,
    STATUS_REGISTERS_AT = 72, /* in Linux's 32-bit struct elf_prstatus, which both tools imitate */
    STATUS_TRAILER = 4,
    THUMB_STATE = 1 << 24,
    MOST_THREADS = 4096,
};
#define NOTE_GDB_DESCRIPTION 0xFF000000U

/* The notes of one processor, or of one task if the debugger knew the RTOS. */
struct thread {
    struct mt_str status;
    struct mt_str floats;
    struct mt_str csrs;
};

struct notes {
    MT_VEC(struct thread) threads;
    struct mt_str description; /* GDB's XML, which lists the registers */
    bool is_process;
};

struct state {
    struct mt_registers registers;
    struct mt_fault_status fault;
};

static struct mt_error *add_note(struct notes *notes, struct mt_str owner, uint32_t type,
                                 struct mt_str body)
{
    bool is_core = mt_str_is(owner, "CORE");
    bool is_gdb = mt_str_is(owner, "GDB");
    if (is_core && type == NT_PRSTATUS && notes->threads.count < MOST_THREADS)
        return MT_VEC_PUSH(&notes->threads, (struct thread){.status = body});
    notes->is_process |= is_core && (type == NT_AUXV || type == NT_FILE);
    if (is_gdb && type == NOTE_GDB_DESCRIPTION)
        notes->description = body;
    if (!notes->threads.count)
        return NULL;
    if (is_gdb && type == NOTE_RISCV_CSR)
        MT_VEC_LAST(&notes->threads)->csrs = body;
    if ((is_core && type == NT_FPREGSET) || (mt_str_is(owner, "LINUX") && type == NT_ARM_VFP))
        MT_VEC_LAST(&notes->threads)->floats = body;
    return NULL;
}

/* The notes stay valid until the file is closed. Those before a cut are still read. */
static struct mt_error *list_notes(Elf *elf, size_t file_size, struct notes *notes, bool *cut_off)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_NOTE)
            continue;
        size_t size = MT_MIN(header.p_filesz, file_size - MT_MIN(header.p_offset, file_size));
        *cut_off |= size < header.p_filesz;
        Elf_Data *data =
            size ? elf_getdata_rawchunk(elf, (int64_t)header.p_offset, size, ELF_T_NHDR) : NULL;
        GElf_Nhdr note;
        size_t name_at, body_at;
        for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &body_at));) {
            const char *bytes = data->d_buf;
            struct mt_str name = {bytes + name_at, note.n_namesz};
            MT_TRY(add_note(notes, mt_str_split(&name, '\0'), note.n_type,
                            (struct mt_str){bytes + body_at, note.n_descsz}));
        }
    }
    return NULL;
}

static struct mt_cursor registers_of(const struct thread *thread)
{
    /* These are the sizes for x86, Arm and RV32. A 64-bit one has its registers elsewhere. */
    if (thread->status.size != 144 && thread->status.size != 148 && thread->status.size != 204)
        return (struct mt_cursor){MT_STR(""), true};
    size_t size = thread->status.size - MT_MIN(thread->status.size, STATUS_TRAILER);
    return mt_cursor_at(mt_str_head(thread->status, size), STATUS_REGISTERS_AT);
}

static void take_register(struct mt_cursor *cursor, struct mt_registers *registers, unsigned number)
{
    uint32_t value = mt_cursor_u32(cursor);
    if (!cursor->failed)
        mt_register_set(registers, number, value);
}

static void read_arm(const struct notes *notes, const struct thread *thread, struct state *state)
{
    struct mt_registers *registers = &state->registers;
    struct mt_cursor cursor = registers_of(thread);
    for (unsigned i = 0; i <= MT_ARM_LR; i++)
        take_register(&cursor, registers, i);
    take_register(&cursor, registers, MT_PC);
    registers->values[MT_PC] &= ~1U;
    /* QEMU writes the CPSR of a Cortex-A here, whose low bits are no exception number. */
    uint32_t status = mt_cursor_u32(&cursor);
    if (!cursor.failed && (status & THUMB_STATE || notes->description.size))
        mt_register_set(registers, MT_XPSR, status);
    if (registers->known[MT_XPSR] && mt_is_fault_exception(status))
        mt_fault_status_set(&state->fault, MT_IPSR, status & MT_EXCEPTION_NUMBER_MASK);

    cursor = mt_cursor_at(thread->floats, 0);
    for (unsigned i = 0; i < 32; i++)
        take_register(&cursor, registers, MT_ARM_S0 + i);
}

static struct mt_str after(struct mt_str text, const char *part)
{
    size_t at = mt_str_find(text, mt_str_of(part));
    return at == MT_STR_NOWHERE ? MT_STR("") : mt_str_tail(text, at + strlen(part));
}

/* The note has the control and status registers in the order of the description. */
static void read_csrs(struct mt_str description, struct mt_str csrs, struct state *state)
{
    struct mt_str list = after(description, "\"org.gnu.gdb.riscv.csr\"");
    list = mt_str_head(list, mt_str_find(list, MT_STR("</feature>")));
    struct mt_cursor cursor = mt_cursor_at(csrs, 0);
    while ((list = after(list, "<reg name=\"")).size) {
        struct mt_str name = mt_str_split(&list, '"');
        bool is_wide = mt_str_starts(list, " bitsize=\"64\"");
        uint32_t value = (uint32_t)mt_cursor_uint(&cursor, is_wide ? 8 : 4);
        if (cursor.failed)
            break;
        if (mt_str_is(name, "mepc"))
            mt_register_set(&state->registers, MT_MEPC, value);
        else if (mt_str_is(name, "mstatus"))
            mt_register_set(&state->registers, MT_MSTATUS, value);
        else if (mt_str_is(name, "mtvec"))
            mt_register_set(&state->registers, MT_MTVEC, value);
        else if (mt_str_is(name, "mscratch"))
            mt_register_set(&state->registers, MT_MSCRATCH, value);
        else if (mt_str_is(name, "mcause"))
            mt_fault_status_set(&state->fault, MT_MCAUSE, value);
        else if (mt_str_is(name, "mtval"))
            mt_fault_status_set(&state->fault, MT_MTVAL, value);
    }
    /* A processor that has never trapped, or whose last trap was an interrupt, has no fault. */
    uint32_t cause = state->fault.values[MT_MCAUSE];
    bool has_trapped = cause || state->registers.values[MT_MEPC];
    state->registers.known[MT_MEPC] &= has_trapped;
    if (!has_trapped || cause >> 31)
        state->fault = (struct mt_fault_status){0};
}

static void read_riscv(const struct notes *notes, const struct thread *thread, struct state *state)
{
    struct mt_cursor cursor = registers_of(thread);
    take_register(&cursor, &state->registers, MT_PC);
    for (unsigned i = 1; i < 32; i++)
        take_register(&cursor, &state->registers, i);
    mt_register_set(&state->registers, 0, 0);

    /* A register of 64 bits holds a float if its high half is all ones. */
    bool is_wide = thread->floats.size >= 32 * sizeof(uint64_t);
    cursor = mt_cursor_at(thread->floats, 0);
    for (unsigned i = 0; i < 32; i++) {
        take_register(&cursor, &state->registers, MT_RV_F0 + i);
        if (is_wide && mt_cursor_u32(&cursor) != UINT32_MAX)
            state->registers.known[MT_RV_F0 + i] = false;
    }
    read_csrs(notes->description, thread->csrs, state);
}

/* Rates how surely a thread is the one that faulted. */
static struct mt_error *rate(const struct mt_device *device, const struct state *state, int *rating)
{
    static const char *const words[] = {"Fault",    "fault_", "_fault", "trap",   "Trap",
                                        "xception", "panic",  "fatal",  "assert", "abort"};
    uint32_t pc = state->registers.values[MT_PC];
    struct mt_function function;
    MT_TRY(mt_image_function_at(device->program->image, pc, &function));
    bool is_named = false;
    for (size_t i = 0; i < MT_COUNT(words); i++)
        is_named |= mt_str_has(function.name, words[i]);
    enum { FIRST_ECALL = 8, LAST_ECALL = 11 };
    uint32_t cause = state->fault.values[MT_MCAUSE];
    bool has_fault = state->fault.known[MT_IPSR] ||
                     (state->fault.known[MT_MCAUSE] && (cause < FIRST_ECALL || cause > LAST_ECALL));
    *rating = has_fault * 4 + is_named * 2 + mt_image_is_code(device->program->image, pc);
    return NULL;
}

static struct mt_error *choose_thread(struct mt_device *device, const struct notes *notes)
{
    bool is_arm = device->program->processor == MT_CORTEX_M;
    size_t chosen = 0;
    int best = -1;
    bool is_tied = false;
    for (size_t i = 0; i < notes->threads.count; i++) {
        struct state state = {0};
        (is_arm ? read_arm : read_riscv)(notes, &notes->threads.items[i], &state);
        int rating;
        MT_TRY(rate(device, &state, &rating));
        is_tied = rating == best || (is_tied && rating < best);
        if (rating > best && state.registers.known[MT_PC]) {
            best = rating;
            chosen = i;
            device->registers = state.registers;
            device->fault = state.fault;
        }
    }
    if (best < 0)
        return NULL;
    if (notes->threads.count > 1)
        MT_TRY(mt_device_note(
            device,
            "the core file has the registers of %zu processors or threads; number %zu is shown, %s",
            notes->threads.count, chosen + 1,
            is_tied || best < 2 ? "although nothing singles it out"
                                : "which is the one that faulted"));
    return NULL;
}

static struct mt_error *check_processor(const struct mt_device *device, const GElf_Ehdr *header,
                                        const struct notes *notes)
{
    if (notes->is_process)
        return mt_error_new("%s: this is the core file of a Linux process, not of a "
                            "microcontroller; open it with GDB",
                            device->name);
    bool is_small =
        header->e_ident[EI_CLASS] == ELFCLASS32 && header->e_ident[EI_DATA] == ELFDATA2LSB;
    bool is_rv32 = header->e_machine == EM_RISCV && is_small;
    bool is_arm = header->e_machine == EM_ARM && header->e_ident[EI_DATA] == ELFDATA2LSB;
    is_arm &= !mt_str_has(notes->description, "\"org.gnu.gdb.arm.core\"");
    if (!is_arm && !is_rv32)
        return mt_error_new("%s: this core file is not of a little-endian Cortex-M or RV32 "
                            "processor; open it with GDB",
                            device->name);
    if (is_arm != (device->program->processor == MT_CORTEX_M))
        return mt_error_new("%s: this core file is of %s processor, but %s is for %s one; give the "
                            "ELF file that was flashed",
                            device->name, is_arm ? "an Arm" : "a RISC-V", device->program->path,
                            is_arm ? "a RISC-V" : "an Arm");
    return NULL;
}

static struct mt_error *read_notes(struct mt_device *device, Elf *elf, size_t file_size,
                                   struct notes *notes)
{
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return mt_error_new("%s: the header of this ELF core file is cut off or damaged; save it "
                            "again",
                            device->name);
    MT_TRY(list_notes(elf, file_size, notes, &device->memory.cut_off));
    MT_TRY(check_processor(device, &header, notes));
    return choose_thread(device, notes);
}

struct mt_error *mt_core_file_read_registers(struct mt_device *device, struct mt_str file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file.data, file.size);
    struct notes notes = {0};
    struct mt_error *error = read_notes(device, elf, file.size, &notes);
    MT_VEC_FREE(&notes.threads);
    elf_end(elf);
    return error;
}

struct mt_error *mt_core_file_note_absent(struct mt_device *device)
{
    const bool *known = device->registers.known;
    if (!known[MT_PC])
        return mt_device_note(device,
                              "the core file has no registers in a layout that mtrace knows");
    if (device->program->processor != MT_RV32)
        return NULL;
    /* A GDB without a layout for RV32 uses that of the host, which has room for 17 registers. */
    if (!known[31])
        MT_TRY(mt_device_note(device,
                              "the core file lacks the registers above x16, which GDB leaves out"));
    return known[MT_MSTATUS]
               ? NULL
               : mt_device_note(device, "the core file lacks mepc, mcause and mtval; "
                                        "GDB's gcore saves them after 'set osabi none'");
}

bool mt_core_file_is_unfinished(struct mt_str file)
{
    static const char zeros[sizeof(Elf32_Ehdr)];
    struct mt_cursor first = mt_cursor_at(file, sizeof zeros);
    struct mt_cursor second = mt_cursor_at(file, sizeof zeros + sizeof(Elf32_Phdr));
    return mt_cursor_u32(&first) == PT_NOTE && mt_cursor_u32(&first) > sizeof zeros &&
           mt_cursor_u32(&second) == PT_LOAD && mt_cursor_u32(&second) > sizeof zeros &&
           !memcmp(file.data, zeros, sizeof zeros);
}
