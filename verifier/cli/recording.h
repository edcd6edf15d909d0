/* Putting a command's run on record. */
#ifndef LOCKSTEP_CLI_RECORDING_H
#define LOCKSTEP_CLI_RECORDING_H

#include "verifier/cli/command.h"
#include "verifier/ledger/ledger.h"

extern const struct option_group recording_options;

struct recording {
    struct ledger *ledger;
    struct run_stamp stamp;
    json_t *record;
};

/* Comes before the work, so that a ledger that cannot be used wastes none. Close it on failure too. */
int recording_open(const struct invocation *invocation, const struct project *project, const char *kind,
                   struct recording *out, struct error *err);
/* Stamps the report, and makes its record. */
void recording_take(struct recording *recording, struct report *report);
/* Writes the record to where --record says, if anywhere. */
int recording_export(const struct invocation *invocation, const struct recording *recording,
                     struct error *err);
void recording_close(struct recording *recording);

/* True if --record names a folder, which gets a file for each run. */
bool recording_to_folder(const struct invocation *invocation);

#endif
