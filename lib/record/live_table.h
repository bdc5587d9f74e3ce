/* live_table.h: the table that `record` shows on a terminal. A thread of its own draws it, so that
 * a slow terminal does not hold up the recorder. */
#ifndef MT_RECORD_LIVE_TABLE_H
#define MT_RECORD_LIVE_TABLE_H

#include "record/live_analysis.h"

/* A part of the terminal that is drawn again and again. */
struct mt_screen {
    size_t (*rows)(void); /* how many lines it has room for at present */
    /* Replaces what is shown. Each line is printable and ends with LF; one that is too wide is cut.
     */
    void (*show)(const char *lines);
};

struct mt_live_table;

/* `baud` is 0 unless the source is a serial port. The table borrows the context and the screen. */
struct mt_error *mt_live_table_open(struct mt_context *context, const struct mt_screen *screen,
                                    size_t baud, struct mt_live_table **out);

/* Returns the hooks that fill the table. Close the analysis before the table. */
struct mt_live_client mt_live_table_client(struct mt_live_table *table);

struct mt_live_table_news {
    const char *status; /* the first line, which is all that is shown until there are events */
    int64_t received_bytes;
    int64_t skipped_bytes; /* by the analysis */
    bool analysis_stopped;
};

/* Has the table drawn again. Call it several times a second. */
void mt_live_table_update(struct mt_live_table *table, struct mt_live_table_news news);

/* Removes the table from the screen for good. Both accept NULL. */
void mt_live_table_hide(struct mt_live_table *table);
void mt_live_table_close(struct mt_live_table *table);

#endif
