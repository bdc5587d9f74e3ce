/* shell_command.h: writes commands that the user can paste into a POSIX shell. */
#ifndef MT_PRINT_SHELL_COMMAND_H
#define MT_PRINT_SHELL_COMMAND_H

#include "base/buf.h"

/* Appends a space, and then one word that the shell turns into exactly this text, which must not
 * contain a NUL. The word is printable and on one line, whatever the text holds. */
void mt_shell_add_word(struct mt_buf *buf, struct mt_str text);

/* The arguments of `mtrace why`: a call if `name` is set, and otherwise a stretch of `track`. */
struct mt_why_command {
    const char *path;    /* of the trace; NULL is written as FILE, for the user to replace */
    const char *options; /* those that read it, as mt_shell_add_word() wrote them; may be NULL */
    struct mt_str name;  /* as in the trace, and not a glob */
    struct mt_str track; /* a name or an ID; optional for a call */
    int64_t begin_ns;
    int64_t end_ns; /* only for a stretch */
};

/* Appends the command as one line, without a newline. */
void mt_why_command_add(struct mt_buf *buf, const struct mt_why_command *command);

#endif
