/* protobuf.h: appends fields in the Protocol Buffers wire format. */
#ifndef MT_EXPORT_PROTOBUF_H
#define MT_EXPORT_PROTOBUF_H

#include "base/buf.h"

/* For every integer, bool and enum type but the zigzag and fixed ones. */
void mt_protobuf_int(struct mt_buf *buf, unsigned field, int64_t value);
void mt_protobuf_fixed64(struct mt_buf *buf, unsigned field, uint64_t value);
void mt_protobuf_double(struct mt_buf *buf, unsigned field, double value);

/* Bytes that are not UTF-8 become U+FFFD. */
void mt_protobuf_text(struct mt_buf *buf, unsigned field, struct mt_str text);

/* What is appended between the two is a nested message. Give `close` what `open` returned. */
size_t mt_protobuf_open(struct mt_buf *buf, unsigned field);
void mt_protobuf_close(struct mt_buf *buf, size_t start);

#endif
