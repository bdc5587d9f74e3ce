#include "unwind/tail_call.h"

#include "crash/return_address.h"

enum { LONGEST_FUNCTION = 64 << 10 };

static bool is_in_stem(char c)
{
    return c != '.' && c != ' ' && c != '(';
}

static bool is_piece(struct mt_str name)
{
    return mt_str_has(name, ".part") || mt_str_has(name, ".cold");
}

/* GCC names the pieces of a function "name.part.0" and "name.cold". */
static bool is_same_function(struct mt_str a, struct mt_str b)
{
    return (is_piece(a) || is_piece(b)) &&
           mt_str_equal(mt_str_take(&a, is_in_stem), mt_str_take(&b, is_in_stem));
}

/* A linker adds these to reach a distant function, and a compiler to share instructions. */
static bool is_generated(struct mt_str name)
{
    return mt_str_ends(name, "_veneer") || mt_str_starts(name, "OUTLINED_FUNCTION_") ||
           (mt_str_starts(name, "__Thumb") && mt_str_has(name, "Thunk_"));
}

static struct mt_error *find_end(const struct mt_program *program, uint32_t start, uint32_t *end)
{
    for (*end = start; *end - start < LONGEST_FUNCTION; *end += 2) {
        struct mt_function function;
        MT_TRY(mt_image_function_at(program->image, *end, &function));
        if (!function.name.size || function.address != start)
            break;
    }
    return NULL;
}

/* Data among the instructions can look like a further jump, which only costs the line. */
static bool find_only_jump(const struct mt_program *program, uint32_t start, uint32_t size,
                           uint32_t *jump)
{
    unsigned count = 0, link = mt_link_register(program->processor);
    struct mt_instruction next;
    for (uint32_t at = start; at - start < size; at += next.size) {
        if (!mt_instruction_at(program, at, &next) || next.flow == MT_FLOW_TABLE)
            return false;
        bool stays = next.base == MT_OPERAND_ZERO ? next.target - start < size : next.base == link;
        if (next.flow == MT_FLOW_JUMP && !stays) {
            *jump = at;
            count++;
        }
    }
    return count == 1 && size < LONGEST_FUNCTION;
}

struct mt_error *mt_tail_call_find(const struct mt_program *program, uint32_t return_address,
                                   const struct mt_frame_site *callee, struct mt_tail_call *found)
{
    struct mt_code_site code;
    MT_TRY(mt_code_site_inspect(program->image, return_address, &code));
    uint32_t target = (uint32_t)code.call_before.target;
    if (!code.follows_call || !code.call_before.has_target || target == callee->pc)
        return NULL;
    struct mt_function function;
    MT_TRY(mt_image_function_at(program->image, target, &function));
    if (!function.name.size ||
        (!callee->is_wild && (!callee->name.size || function.address == callee->start)) ||
        is_same_function(function.name, callee->name) || is_generated(function.name))
        return NULL;
    uint32_t start = (uint32_t)function.address, end, jump = 0;
    MT_TRY(find_end(program, start, &end));
    bool at_jump = find_only_jump(program, start, end - start, &jump);
    /* A routine in assembly may also run on into the next. */
    at_jump &= callee->is_wild || callee->start != end || callee->has_rules;
    *found = (struct mt_tail_call){true, at_jump, at_jump ? jump : target};
    return NULL;
}
