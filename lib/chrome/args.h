/* args.h: packs the arguments of a Chrome JSON event into bytes, and unpacks them. */
#ifndef MT_CHROME_ARGS_H
#define MT_CHROME_ARGS_H

#include "base/intern.h"
#include "event/event.h"
#include "io/json_scanner.h"

/* Limits on the total cost of one event's arguments. The first has room for a sample with the
 * deepest stack. */
enum { MT_CHROME_ARGS_LIMIT = 8 * 1024 * 1024, MT_CHROME_FEW_ARGS = 4096 };

/* Returns about how many bytes of memory an argument takes if its key is new. */
static inline size_t mt_chrome_arg_cost(struct mt_str key)
{
    return key.size + 64;
}

/* The caller sets `out` and `limit`, zeroes the rest, and frees `path`. */
struct mt_chrome_packer {
    struct mt_buf *out; /* packed arguments are appended here */
    size_t limit;       /* once `cost` exceeds this, arguments are left out */
    /* The caller resets these two for each event. */
    size_t cost;
    int64_t left_out;
    struct mt_buf path;
};

/* Reads the object that comes next, and packs its members. Nested values get flat keys such as
 * "o.k[0]", as in Perfetto, and the keys are added to `names`. A failure is stored in the
 * scanner. */
void mt_chrome_pack_args(struct mt_chrome_packer *packer, struct mt_scanner *json,
                         struct mt_intern *names);

/* Appends one packed argument. */
void mt_chrome_pack_arg(struct mt_buf *out, const struct mt_arg *arg);

/* Unpacks the first argument into *arg, and advances *args past it. A text value points into the
 * packed bytes. Returns false if no argument is left. */
bool mt_chrome_take_arg(struct mt_str *args, struct mt_arg *arg);

/* Replaces the key k of each packed argument by new_names[k]. */
void mt_chrome_rename_keys(char *args, size_t size, const mt_name_id *new_names);

#endif
