/* A record lists up to 1,000 partitions for each result. That is most of its text, and the gate asks nothing
 * of it. */
#ifndef LOCKSTEP_LEDGER_ABRIDGE_H
#define LOCKSTEP_LEDGER_ABRIDGE_H

#include "common/base/buffer.h"

/* Adds the record's JSON, as the ledger writes it, with each list of partitions emptied. */
void record_abridge(const char *json, struct buffer *out);

#endif
