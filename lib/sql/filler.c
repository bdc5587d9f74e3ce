#include "sql/filler.h"

#ifdef MT_HAVE_SQLITE
#include "base/utf8.h"

static void check(struct mt_sql_filler *self, int status)
{
    self->status = self->status ? self->status : status;
}

void mt_put_null(struct mt_sql_filler *self)
{
    check(self, sqlite3_bind_null(self->insert, ++self->column));
}

void mt_put_int(struct mt_sql_filler *self, int64_t value)
{
    check(self, sqlite3_bind_int64(self->insert, ++self->column, value));
}

void mt_put_real(struct mt_sql_filler *self, double value)
{
    check(self, sqlite3_bind_double(self->insert, ++self->column, value));
}

void mt_put_int_if(struct mt_sql_filler *self, bool known, int64_t value)
{
    if (known)
        mt_put_int(self, value);
    else
        mt_put_null(self);
}

void mt_put_id(struct mt_sql_filler *self, uint32_t id)
{
    mt_put_int_if(self, id, id);
}

void mt_put_time(struct mt_sql_filler *self, int64_t ns)
{
    mt_put_int_if(self, ns != MT_UNKNOWN_NS, ns);
}

void mt_put_word(struct mt_sql_filler *self, const char *word)
{
    check(self, sqlite3_bind_text(self->insert, ++self->column, word, -1, SQLITE_STATIC));
}

static bool is_ascii(char c)
{
    return !(c & 0x80);
}

void mt_put_text(struct mt_sql_filler *self, struct mt_str text)
{
    struct mt_str rest = text;
    bool plain = mt_str_take(&rest, is_ascii).size == text.size;
    if (!plain) {
        self->repaired.size = 0;
        while (text.size)
            mt_utf8_add(&self->repaired, mt_utf8_take(&text));
        text = mt_buf_str(&self->repaired);
    }
    check(self, sqlite3_bind_text64(self->insert, ++self->column, text.data, text.size,
                                    plain ? SQLITE_STATIC : SQLITE_TRANSIENT, SQLITE_UTF8));
}

void mt_put_name(struct mt_sql_filler *self, mt_name_id name)
{
    if (name)
        mt_put_text(self, mt_trace_name(self->trace, name));
    else
        mt_put_null(self);
}

struct mt_error *mt_end_row(struct mt_sql_filler *self)
{
    self->column = 0;
    MT_TRY(mt_buf_error(&self->repaired));
    if (self->status == SQLITE_NOMEM) /* a later bind has cleared the connection's error */
        return mt_error_no_memory();
    if (self->status || sqlite3_step(self->insert) != SQLITE_DONE)
        return mt_sql_failure(self->sql);
    sqlite3_reset(self->insert);
    return mt_context_check(self->sql->context);
}

#endif
