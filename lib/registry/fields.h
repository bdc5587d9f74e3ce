/* fields.h: the typed fields of one kernel event. A zeroed list is empty. */
#ifndef MT_REGISTRY_FIELDS_H
#define MT_REGISTRY_FIELDS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

enum mt_field_type {
    MT_FIELD_TEXT,
    MT_FIELD_INT,
    MT_FIELD_UINT,    /* above INT64_MAX; `integer` has the bits */
    MT_FIELD_ADDRESS, /* shown as "0x..." */
    MT_FIELD_BOOL,
};

struct mt_field {
    struct mt_str key;
    enum mt_field_type type;
    struct mt_str text; /* the value as it appears in the event's text, whatever its type */
    int64_t integer;
};

/* Keys are unique. The strings point into the event's text, the registry or `arena`. */
struct mt_fields {
    MT_VEC(struct mt_field) list;
    struct mt_arena arena;
    bool guessed; /* no format matched, so the types come from the spelling */
};

/* Adds a field, or replaces the field that has the same key. */
struct mt_error *mt_fields_set(struct mt_fields *fields, struct mt_field field);

/* Makes a field whose type is guessed from its text. A decimal or 0x number becomes an integer, and
 * anything else stays text. */
struct mt_field mt_field_guess(struct mt_str key, struct mt_str text);

static inline void mt_field_set_unsigned(struct mt_field *field, uint64_t value)
{
    field->type = value > INT64_MAX ? MT_FIELD_UINT : MT_FIELD_INT;
    field->integer = (int64_t)value;
}

/* Returns the field with this key, or NULL. It is valid until the list changes. */
const struct mt_field *mt_fields_find(const struct mt_fields *fields, struct mt_str key);

/* Empties the list, so that it can be used for another event. */
void mt_fields_clear(struct mt_fields *fields);
void mt_fields_deinit(struct mt_fields *fields);

enum { MT_MAX_PICKS = 8 };

/* Names the few fields that a caller reads from every event of a kind. Each is a text or an
 * integer. It must outlive the registry, which compiles accessors for it. */
struct mt_pick {
    size_t count;
    struct {
        struct mt_str key;
        bool is_text;
    } fields[MT_MAX_PICKS];
};

#endif
