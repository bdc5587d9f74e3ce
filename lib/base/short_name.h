/* short_name.h: shortens a name to fit in a label, so that the function's own name stays.
 *
 * The names are divided into their parts only here. share/viewer/page/short_name.js is given the
 * parts, and shortens in the same way when a label's width changes. */
#ifndef MT_BASE_SHORT_NAME_H
#define MT_BASE_SHORT_NAME_H

#include "base/buf.h"
#include "base/signature.h"

enum { MT_MOST_TEMPLATE_LISTS = 6 };

/* Offsets into a name. A zeroed one stands for a name without parts, such as a sentence. */
struct mt_name_parts {
    struct mt_signature signature;
    size_t list_count;
    struct {
        size_t from;
        size_t to;
    } lists[MT_MOST_TEMPLATE_LISTS]; /* what is between < and >, from the scope to the parameters */
};

struct mt_name_parts mt_name_parts_of(struct mt_str name);

/* Appends the offsets as short_name.js takes them: counted in characters, and separated by spaces.
 * Appends nothing for a name without parts. */
void mt_name_parts_add(struct mt_buf *buf, struct mt_str name, const struct mt_name_parts *parts);

/* Appends at most `columns` columns of the name. The end of the parameters is dropped first, then
 * the return type and the ends of the template arguments, and then the start of the scope. A name
 * without parts loses its end. */
void mt_short_name_add(struct mt_buf *buf, struct mt_str name, const struct mt_name_parts *parts,
                       size_t columns);

#endif
