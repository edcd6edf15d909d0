/* Merging files of records into a ledger. */
#ifndef LOCKSTEP_LEDGER_IMPORT_H
#define LOCKSTEP_LEDGER_IMPORT_H

#include "verifier/ledger/ledger.h"

struct import_result {
    size_t added, known;
    struct strings warnings;
};

/* Each path is a file of records, or a folder with .json files at any depth. Imports all or nothing. */
int ledger_import(struct ledger *ledger, const struct strings *paths, struct arena *arena,
                  struct import_result *out, struct error *err);

#endif
