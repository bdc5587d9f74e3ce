/* describe.c: puts questions to lib/debug, and prints each answer as a line of JSON.
 *
 * Usage: describe ELF < QUESTIONS
 * The questions are "frame ADDRESS", "scopes ADDRESS", "type NAME" and "variable NAME [SCOPE]". */
#include <libdwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "debug/debug.h"
#include "io/json_writer.h"

/* A damaged file may describe a type whose members multiply at each level. */
enum { TYPES_PER_ANSWER = 2000, POINTERS_FOLLOWED = 1 };

struct answer {
    struct mt_debug *debug;
    struct mt_json json;
    int types_left;
};

static void check(struct mt_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        _Exit(1);
    }
}

static void write_expression(struct mt_json *json, const char *key, struct mt_dwarf_expression in)
{
    mt_json_open(json, key, '[');
    for (size_t i = 0; i < in.count; i++) {
        const char *name = "?";
        dwarf_get_OP_name(in.ops[i].code, &name);
        struct mt_buf block = {0};
        mt_buf_hex(&block, in.ops[i].block);
        mt_json_open(json, NULL, '[');
        mt_json_text(json, NULL, name);
        mt_json_int(json, NULL, (int64_t)in.ops[i].operands[0]);
        mt_json_int(json, NULL, (int64_t)in.ops[i].operands[1]);
        mt_json_str(json, NULL, mt_buf_str(&block));
        mt_json_close(json, ']');
        mt_buf_deinit(&block);
    }
    mt_json_close(json, ']');
}

static void write_type(struct answer *answer, const char *key, const struct mt_type *type,
                       int pointers)
{
    static const char *const KINDS[] = {"unknown", "signed", "unsigned", "bool",  "float",   "enum",
                                        "pointer", "array",  "struct",   "union", "function"};
    struct mt_json *json = &answer->json;
    if (!type || answer->types_left-- <= 0) {
        mt_json_text(json, key, NULL);
        return;
    }
    mt_json_open(json, key, '{');
    mt_json_text(json, "kind", KINDS[type->kind]);
    mt_json_str(json, "name", type->name);
    mt_json_int(json, "size", (int64_t)type->size);
    mt_json_int(json, "count", (int64_t)type->count);
    mt_json_bool(json, "is_char", type->is_char);
    mt_json_bool(json, "is_signed", type->is_signed);
    if (type->element)
        write_type(answer, "element", type->element, pointers);
    if (type->kind == MT_TYPE_POINTER && pointers) {
        const struct mt_type *target;
        check(mt_debug_pointee(answer->debug, type, &target));
        write_type(answer, "target", target, pointers - 1);
    }
    mt_json_open(json, "parts", '[');
    for (size_t i = 0; i < type->count && (type->members || type->enumerators); i++) {
        mt_json_open(json, NULL, '{');
        if (type->members) {
            mt_json_str(json, "name", type->members[i].name);
            mt_json_int(json, "bit_offset", (int64_t)type->members[i].bit_offset);
            mt_json_int(json, "bit_size", type->members[i].bit_size);
            write_type(answer, "type", type->members[i].type, pointers);
        } else {
            mt_json_str(json, "name", type->enumerators[i].name);
            mt_json_int(json, "value", type->enumerators[i].value);
        }
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_close(json, '}');
}

static void write_variable(struct answer *answer, const struct mt_variable *variable, int pointers)
{
    mt_json_str(&answer->json, "name", variable->name);
    mt_json_str(&answer->json, "file", variable->file);
    write_expression(&answer->json, "location", variable->location);
    write_type(answer, "type", variable->type, pointers);
}

static void write_rule(struct mt_json *json, const char *key, const struct mt_frame_rule *rule)
{
    static const char *const KINDS[] = {"none",          "undefined",    "same",
                                        "at_offset",     "is_offset",    "in_register",
                                        "at_expression", "is_expression"};
    mt_json_open(json, key, '[');
    mt_json_text(json, NULL, KINDS[rule->kind]);
    mt_json_int(json, NULL, rule->reg);
    mt_json_int(json, NULL, rule->offset);
    write_expression(json, NULL, rule->expression);
    mt_json_close(json, ']');
}

static void answer_frame(struct answer *answer, uint64_t address)
{
    struct mt_json *json = &answer->json;
    struct mt_frame_rules rules;
    bool found;
    check(mt_debug_frame_rules(answer->debug, address, &rules, &found));
    if (!found)
        return;
    mt_json_int(json, "begin", (int64_t)rules.function_begin);
    mt_json_int(json, "end", (int64_t)rules.function_end);
    mt_json_int(json, "return_register", rules.return_register);
    write_rule(json, "cfa", &rules.cfa);
    mt_json_open(json, "registers", '{');
    for (int i = 0; i < MT_DWARF_REGISTERS; i++) {
        char key[16];
        snprintf(key, sizeof key, "%d", i);
        if (rules.registers[i].kind != MT_RULE_NONE)
            write_rule(json, key, &rules.registers[i]);
    }
    mt_json_close(json, '}');
}

static void answer_scopes(struct answer *answer, uint64_t address)
{
    struct mt_json *json = &answer->json;
    struct mt_scopes scopes;
    check(mt_debug_scopes(answer->debug, address, &scopes));
    write_expression(json, "frame_base", scopes.frame_base);
    mt_json_open(json, "scopes", '[');
    for (size_t i = 0; i < scopes.count; i++) {
        mt_json_open(json, NULL, '[');
        for (size_t j = 0; j < scopes.items[i].count; j++) {
            mt_json_open(json, NULL, '{');
            write_variable(answer, &scopes.items[i].parameters[j], 0);
            mt_json_close(json, '}');
        }
        mt_json_close(json, ']');
    }
    mt_json_close(json, ']');
}

static void answer_question(struct answer *answer, struct mt_str line)
{
    struct mt_str kind = mt_str_split(&line, ' ');
    struct mt_str word = mt_str_split(&line, ' ');
    if (mt_str_is(kind, "frame")) {
        answer_frame(answer, strtoull(word.data, NULL, 0));
    } else if (mt_str_is(kind, "scopes")) {
        answer_scopes(answer, strtoull(word.data, NULL, 0));
    } else if (mt_str_is(kind, "type")) {
        const struct mt_type *type;
        check(mt_debug_type(answer->debug, word, &type));
        write_type(answer, "type", type, POINTERS_FOLLOWED);
    } else {
        const struct mt_variable *variable;
        size_t count;
        check(mt_debug_variable(answer->debug, line, word, &variable, &count));
        mt_json_int(&answer->json, "count", (int64_t)count);
        if (variable)
            write_variable(answer, variable, POINTERS_FOLLOWED);
    }
}

static void say(const char *message)
{
    fprintf(stderr, "%s\n", message);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    struct mt_context context = {.say = say};
    struct mt_image *image;
    struct mt_debug *debug;
    check(mt_image_open(&context, arguments[1], &image));
    check(mt_debug_open(&context, image, &debug));
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        struct mt_buf text = {0};
        struct answer answer = {debug, {.buf = &text}, TYPES_PER_ANSWER};
        mt_json_open(&answer.json, NULL, '{');
        answer_question(&answer, mt_str_trim(mt_str_of(line)));
        mt_json_close(&answer.json, '}');
        fputs(mt_buf_c_str(&text), stdout);
        mt_buf_deinit(&text);
    }
    mt_debug_close(debug);
    mt_image_close(image);
    mt_context_deinit(&context);
    return 0;
}
