/* origin.h: where a report comes from, so that it can name a command that reads its trace again. */
#ifndef MT_ANALYSIS_ORIGIN_H
#define MT_ANALYSIS_ORIGIN_H

enum mt_origin_kind {
    MT_FROM_TRACE,   /* a file or a capture that has all events */
    MT_FROM_SUMMARY, /* a capture that kept the events of only some calls */
    MT_FROM_PIPE,    /* standard input, or anything else that cannot be read twice */
    MT_FROM_SAVED_REPORT,
};

/* It borrows its texts. */
struct mt_origin {
    enum mt_origin_kind kind;
    const char *name;    /* the input's path, or "standard input" */
    const char *options; /* those that read it, quoted for a shell, each after a space; or NULL */
};

#endif
