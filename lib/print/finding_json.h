/* finding_json.h: writes one finding as a JSON object. */
#ifndef MT_PRINT_FINDING_JSON_H
#define MT_PRINT_FINDING_JSON_H

#include "analysis/findings.h"
#include "io/json_writer.h"

void mt_finding_put_json(struct mt_json *json, const struct mt_trace *trace,
                         const struct mt_finding *finding);

#endif
