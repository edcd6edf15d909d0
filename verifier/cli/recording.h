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
/* Adds the record to the ledger, and exports it. */
int recording_save(const struct invocation *invocation, const struct recording *recording, struct error *err);
/* Writes the record to where --record says, if anywhere. */
int recording_export(const struct invocation *invocation, const struct recording *recording,
                     struct error *err);
void recording_close(struct recording *recording);

/* For a call that makes several runs: fails if --record names a file, and not a folder. */
int recording_refuse_one_file(const struct invocation *invocation, struct error *err);

#endif
