/* `on_difference`: a command that hears when the verdict changes among equal, different and fail, or that of
 * one of several results does. */
#ifndef LOCKSTEP_SHADOW_ALERT_H
#define LOCKSTEP_SHADOW_ALERT_H

#include "verifier/ledger/ledger.h"

/* Adds a shadow run's record, and says whether the command should hear of this run. The caller has begun a
 * transaction. */
int alert_record_run(const struct project *project, struct ledger *ledger, json_t *record, bool *due,
                     struct error *err);
/* If this fails, the alert stays due for the next run. */
int alert_send(const struct project *project, struct ledger *ledger, const struct run_record *run,
               const char *report, struct error *err);

#endif
