/* pick.h: reads a few fields of an event, from its payload or its text, without working out the
 * others. Private to lib/registry. */
#ifndef MT_REGISTRY_PICK_H
#define MT_REGISTRY_PICK_H

#include "registry/environment.h"
#include "registry/fields.h"
#include "registry/program.h"

enum { MT_REMEMBERED_TEXTS = 29, MT_REMEMBERED_BYTES = 22 };

/* What a field, such as the state of a switch, printed for one value of its member. */
struct mt_remembered_text {
    uint64_t bits;
    bool is_set;
    uint8_t size;
    char text[MT_REMEMBERED_BYTES];
};

/* Where one program prints the fields of one mt_pick. */
struct mt_accessors {
    const struct mt_pick *pick;
    bool usable;                             /* it prints none of them in an unusual way */
    const struct mt_key *keys[MT_MAX_PICKS]; /* in the order of the pick; NULL if it lacks one */
    unsigned lacking;                        /* a bit for each of those */
    /* The steps that are evaluated although no picked field needs them, because the event has other
     * fields if one of them fails. */
    uint8_t checked[MT_MAX_STEPS];
    size_t checked_count;
    /* One field that depends on nothing but one integer member, or NULL. */
    const struct mt_key *remembered_key;
    const struct mt_node *remembered_member;
    struct mt_remembered_text remembered[MT_REMEMBERED_TEXTS];
};

void mt_accessors_compile(struct mt_accessors *accessors, const struct mt_program *program,
                          const struct mt_pick *pick);

/* These two return false if the fields must be worked out in full. The first reads env->payload,
 * and empties `scratch` to use it for the texts that it has to compute. The second takes
 * the results of mt_program_match(). */
bool mt_accessors_read(struct mt_accessors *accessors, const struct mt_program *program,
                       struct mt_environment *env, struct mt_buf *scratch, struct mt_field *values);
bool mt_accessors_read_text(const struct mt_accessors *accessors, struct mt_str content,
                            const struct mt_extent *extents, struct mt_str rest,
                            struct mt_field *values);

#endif
