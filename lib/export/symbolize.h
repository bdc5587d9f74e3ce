/* symbolize.h: reads reports, frames and addresses, and writes their answers. */
#ifndef MT_EXPORT_SYMBOLIZE_H
#define MT_EXPORT_SYMBOLIZE_H

#include "crash/symbolizer.h"
#include "io/output.h"

struct mt_symbolize_options {
    struct mt_symbol_paths symbols;
    /* Files, folders, "-", and with an ELF, addresses. A frame's text works too. */
    struct mt_text_list operands;
    struct mt_text_list stacks; /* texts */
    const char *output;         /* a file, or for several reports as text, a folder */
    bool beside_inputs;         /* without an output, write "_NAME" beside each report */
    enum mt_text_format format;
    bool group;
};

/* `complete` says whether there were frames, and every one was resolved. */
struct mt_error *mt_symbolize(struct mt_context *context,
                              const struct mt_symbolize_options *options, bool *complete);

#endif
