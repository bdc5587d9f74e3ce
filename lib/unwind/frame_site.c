#include "unwind/frame_site.h"

#include "crash/return_address.h"

enum { PROLOGUE_REACH = 4096, MOST_PROLOGUES = 6 };

static bool grows_stack(const struct mt_program *program, uint32_t address)
{
    unsigned sp = mt_stack_pointer(program->processor);
    struct mt_instruction instruction;
    if (!mt_instruction_at(program, address, &instruction) || !instruction.count)
        return false;
    struct mt_effect last = instruction.effects[instruction.count - 1];
    return last.kind == MT_EFFECT_ADD && last.reg == sp && last.base == sp &&
           (int32_t)last.number < 0;
}

/* An earlier instruction is a better start if it is a part of the same prologue, or if the return
 * address has not been seen to be saved. */
static struct mt_error *try_start(const struct mt_program *program, uint32_t start,
                                  struct mt_frame_site *site)
{
    struct mt_code_paths paths;
    if (site->paths.reached &&
        mt_code_path_saves(&site->paths.items[0], mt_link_register(program->processor))) {
        MT_TRY(mt_code_paths_find(
            program, (struct mt_code_span){.start = start, .end = site->start}, &paths));
        if (!paths.reached || paths.items[0].makes_call)
            return NULL;
    }
    MT_TRY(mt_code_paths_find(
        program, (struct mt_code_span){start, site->pc, site->returns, !site->paths.reached},
        &paths));
    if (paths.reached) {
        site->start = start;
        site->paths = paths;
    }
    return NULL;
}

/* Code has no symbol in a stripped file, and in assembly that lacks `.type`. */
static struct mt_error *guess_start(const struct mt_program *program, struct mt_frame_site *site)
{
    site->start = site->lookup;
    if (!site->returns && grows_stack(program, site->pc))
        MT_TRY(try_start(program, site->pc, site));
    unsigned tries = 0;
    for (uint32_t back = 2; back <= MT_MIN(site->pc, PROLOGUE_REACH) && tries < MOST_PROLOGUES;
         back += 2) {
        struct mt_function function;
        MT_TRY(mt_image_function_at(program->image, site->pc - back, &function));
        if (function.name.size)
            break;
        if (grows_stack(program, site->pc - back)) {
            MT_TRY(try_start(program, site->pc - back, site));
            tries++;
        }
    }
    return NULL;
}

/* A Cortex-M has its vector table at 0, often in the section of the code. */
static struct mt_error *inspect(const struct mt_program *program, struct mt_frame_site *site)
{
    site->is_wild = !mt_image_is_code(program->image, site->lookup) ||
                    (program->processor == MT_CORTEX_M && site->pc < 8);
    if (site->is_wild)
        return NULL;
    struct mt_function function;
    MT_TRY(mt_image_function_at(program->image, site->lookup, &function));
    MT_TRY(mt_debug_frame_rules(program->debug, site->lookup, &site->rules, &site->has_rules));
    site->name = function.name;
    site->start_is_known = function.name.size || site->has_rules;
    if (!site->start_is_known)
        return guess_start(program, site);
    site->start = (uint32_t)(function.name.size ? function.address : site->rules.function_begin);
    return mt_code_paths_find(
        program, (struct mt_code_span){site->start, site->pc, site->returns, true}, &site->paths);
}

struct mt_error *mt_frame_site_at(struct mt_frame_sites *sites, uint32_t pc, bool returns,
                                  const struct mt_frame_site **site)
{
    uint64_t key = mt_map_key(returns, pc);
    uint32_t number = mt_map_get(&sites->by_pc, key);
    if (number) {
        *site = sites->list.items[number - 1];
        return NULL;
    }
    struct mt_frame_site *added = mt_arena_alloc(&sites->arena, sizeof *added);
    if (!added)
        return mt_error_no_memory();
    uint32_t lookup = returns ? (uint32_t)mt_image_call_site(sites->program->image, pc) : pc;
    *added =
        (struct mt_frame_site){.pc = pc, .returns = returns, .lookup = lookup, .name = MT_STR("")};
    *site = added;
    MT_TRY(inspect(sites->program, added));
    MT_TRY(MT_VEC_PUSH(&sites->list, added));
    return mt_map_put(&sites->by_pc, key, (uint32_t)sites->list.count);
}

struct mt_error *mt_code_leads_to(struct mt_frame_sites *sites, uint32_t from,
                                  const struct mt_frame_site *site, enum mt_link *link)
{
    uint64_t key = mt_map_key(from, site->pc | site->returns);
    *link = from == site->start ? MT_LINK_CERTAIN : mt_map_get(&sites->links, key);
    if (*link)
        return NULL;
    struct mt_code_paths paths;
    MT_TRY(mt_code_paths_find(sites->program,
                              (struct mt_code_span){.start = from, .end = site->start}, &paths));
    if (!paths.reached) /* a jump may go into the middle of a function */
        MT_TRY(mt_code_paths_find(
            sites->program, (struct mt_code_span){from, site->pc, site->returns, false}, &paths));
    *link = paths.has_unknown_jump ? MT_LINK_POSSIBLE : MT_LINK_ELSEWHERE;
    if (paths.reached)
        *link = MT_LINK_CERTAIN;
    return mt_map_put(&sites->links, key, *link);
}

/* Sets call->size to 0 if the value is no return address. Only on a Cortex-M is that odd. */
static struct mt_error *find_call(const struct mt_program *program, uint32_t value,
                                  struct mt_call *call)
{
    *call = (struct mt_call){0};
    if ((value & 1) != (program->processor == MT_CORTEX_M) ||
        !mt_image_is_code(program->image, mt_image_call_site(program->image, value)))
        return NULL;
    struct mt_code_site code;
    MT_TRY(mt_code_site_inspect(program->image, value, &code));
    struct mt_instruction last;
    if (code.follows_call)
        *call = code.call_before;
    else if (!code.decoded) /* the file holds only debug information */
        call->size = MT_SHORTEST_CALL;
    else if (program->processor == MT_RV32 && mt_instruction_at(program, value - 2, &last) &&
             last.size == 2 && last.flow == MT_FLOW_CALL && last.base == MT_OPERAND_ZERO &&
             mt_image_is_code(program->image, last.target)) /* C.JAL to code without a symbol */
        *call = (struct mt_call){.size = 2, .has_target = true, .target = last.target};
    return NULL;
}

struct mt_error *mt_link_rate(struct mt_frame_sites *sites, uint32_t value,
                              const struct mt_frame_site *callee, enum mt_link *link)
{
    struct mt_call call;
    MT_TRY(find_call(sites->program, value, &call));
    *link = call.size ? MT_LINK_POSSIBLE : MT_LINK_NO_CALL;
    if (!call.has_target || !callee)
        return NULL;
    return mt_code_leads_to(sites, (uint32_t)call.target, callee, link);
}

/* A return to a smashed address also leaves a return address in the link register, but that of a
 * call which has ended. So the register of the call or of a tail call must still hold the pc. */
struct mt_error *mt_link_rate_wild(struct mt_frame_sites *sites,
                                   const struct mt_registers *registers, enum mt_link *link)
{
    const struct mt_program *program = sites->program;
    unsigned link_register = mt_link_register(program->processor);
    uint32_t value = registers->values[link_register], pc = registers->values[MT_PC];
    struct mt_call call;
    MT_TRY(find_call(program, value, &call));
    *link = call.size ? MT_LINK_ELSEWHERE : MT_LINK_NO_CALL;
    struct mt_code_paths paths = {0};
    struct mt_instruction instruction;
    if (call.has_target && (uint32_t)call.target == pc)
        *link = MT_LINK_CERTAIN;
    else if (call.has_target)
        MT_TRY(mt_code_paths_find(
            program, (struct mt_code_span){.start = (uint32_t)call.target, .end = pc}, &paths));
    else if (call.size &&
             mt_instruction_at(program, (value & ~1U) - (uint32_t)call.size, &instruction))
        paths.jump_registers = 1U << instruction.base % 32;
    if (paths.reached) /* a veneer goes there */
        *link = MT_LINK_CERTAIN;
    for (unsigned i = 0; i < 32; i++) {
        if (!(paths.jump_registers >> i & 1))
            continue;
        /* An RV32 returns through ra itself, so there a return address is never left over. */
        bool is_lost = !registers->known[i] || i == link_register;
        if (is_lost ? program->processor == MT_RV32 : (registers->values[i] & ~1U) == pc)
            *link = MT_LINK_CERTAIN;
        else if (is_lost)
            *link = MT_MAX(*link, MT_LINK_POSSIBLE);
    }
    return NULL;
}

/* Visits each halfword of the program's code. A zeroed struct is at the start. */
struct code_reader {
    size_t next_section;
    uint64_t address, end;
    struct mt_code code; /* at `address`, with at least two bytes */
};

static bool next_halfword(const struct mt_program *program, struct code_reader *reader)
{
    struct mt_code code = reader->code;
    reader->address += 2;
    if (code.after >= 6) {
        reader->code = (struct mt_code){code.bytes + 2, code.before + 2, code.after - 2};
        return true;
    }
    while (reader->address + 2 > reader->end ||
           !mt_image_code_at(program->image, reader->address, &reader->code) ||
           reader->code.after < 2) {
        struct mt_loaded_section section;
        if (!mt_image_next_section(program->image, &reader->next_section, &section))
            return false;
        reader->address = section.address;
        reader->end = section.executable ? section.address + section.size : 0;
    }
    return true;
}

bool mt_code_is_called(const struct mt_program *program, uint32_t address)
{
    bool is_arm = program->processor == MT_CORTEX_M;
    for (struct code_reader reader = {0}; next_halfword(program, &reader);) {
        const unsigned char *bytes = reader.code.bytes;
        bool may_be_call =
            is_arm ? bytes[1] >> 3 == 0x1E
                   : (bytes[0] & 0xF7) == 0xE7 || ((bytes[0] & 3) == 1 && bytes[1] >> 5 == 1);
        struct mt_call call;
        if (may_be_call &&
            mt_call_decode(is_arm ? MT_THUMB : MT_RISCV, reader.code, reader.address, &call) &&
            call.has_target && (uint32_t)call.target == address)
            return true;
    }
    return false;
}

/* Start-up code often has no symbol, and loads the address just before it uses it. */
static struct mt_error *add_trap_vector(struct mt_frame_sites *sites, uint32_t address,
                                        unsigned reg)
{
    enum { LOAD_REACH = 16 };
    struct mt_function function;
    MT_TRY(mt_image_function_at(sites->program->image, address, &function));
    for (uint32_t back = 2; back <= LOAD_REACH; back += 2) {
        struct mt_code_span span = {.start = function.name.size ? (uint32_t)function.address
                                                                : address - back,
                                    .end = address};
        struct mt_code_paths paths;
        MT_TRY(mt_code_paths_find(sites->program, span, &paths));
        struct mt_term value = paths.items[0].operands[reg];
        if (paths.reached && value.unknown == MT_OPERAND_ZERO) {
            sites->vectors[sites->vector_count++] = value.offset;
            break;
        }
    }
    return NULL;
}

struct mt_error *mt_trap_vectors_find(struct mt_frame_sites *sites)
{
    if (sites->has_vectors)
        return NULL;
    sites->has_vectors = true;
    for (struct code_reader reader = {0}; sites->vector_count < MT_COUNT(sites->vectors) &&
                                          next_halfword(sites->program, &reader);) {
        const unsigned char *bytes = reader.code.bytes;
        if (bytes[0] == 0x73 && reader.code.after >= 4 && (bytes[1] & 0x7F) == 0x10 &&
            bytes[2] >> 4 == 5 && bytes[3] == 0x30) /* CSRW of mtvec */
            MT_TRY(add_trap_vector(sites, (uint32_t)reader.address,
                                   (bytes[2] & 0xFU) << 1 | bytes[1] >> 7));
    }
    return NULL;
}

void mt_frame_sites_deinit(struct mt_frame_sites *sites)
{
    mt_arena_deinit(&sites->arena);
    MT_VEC_FREE(&sites->list);
    mt_map_deinit(&sites->by_pc);
    mt_map_deinit(&sites->links);
}
