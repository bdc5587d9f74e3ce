/* folder.h: the files below a folder. */
#ifndef MT_IO_FOLDER_H
#define MT_IO_FOLDER_H

#include "base/context.h"

/* Or a link to one. */
bool mt_is_folder(const char *path);

typedef struct mt_error *mt_file_fn(void *state, const char *path);

/* Visits the name of everything directly inside, in order. */
struct mt_error *mt_folder_list(const char *folder, mt_file_fn *visit, void *state);

/* Visits regular files and links to them, in order of name. Links to folders and version control's
 * folders are passed over. A folder inside that cannot be read is said, and is no error. */
struct mt_error *mt_folder_walk(struct mt_context *context, const char *folder, mt_file_fn *visit,
                                void *state);

#endif
