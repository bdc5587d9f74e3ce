/* row_reader.h: the reader that turns rows (rows.h) into events. It serves Chrome JSON, and any
 * other format that has the same kinds of events. */
#ifndef MT_CHROME_ROW_READER_H
#define MT_CHROME_ROW_READER_H

#include "chrome/rows.h"
#include "event/reader.h"

/* Makes a reader, and gives its empty file for the caller to fill. The reader owns the file. */
struct mt_error *mt_chrome_rows_create(struct mt_source *source, struct mt_reader **out,
                                       struct mt_chrome_file **file);

/* Call this after the last row has been added, and before the reader's `next`. */
struct mt_error *mt_chrome_rows_finish(struct mt_reader *reader);

#endif
