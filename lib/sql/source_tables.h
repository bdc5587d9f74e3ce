/* source_tables.h: fills the tables about a trace's inputs. */
#ifndef MT_SQL_SOURCE_TABLES_H
#define MT_SQL_SOURCE_TABLES_H

#include "sql/filler.h"

#ifdef MT_HAVE_SQLITE
struct mt_error *mt_sql_fill_sources(struct mt_sql_filler *self);
struct mt_error *mt_sql_fill_source_health(struct mt_sql_filler *self);
#endif

#endif
