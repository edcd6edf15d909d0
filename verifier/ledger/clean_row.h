/* What happened from each clean shadow run to the next. Runs count from the newest, which is 0.
 *
 * A row may be long, and records are dear to read. So each question goes back only as far as it must. */
#ifndef LOCKSTEP_LEDGER_CLEAN_ROW_H
#define LOCKSTEP_LEDGER_CLEAN_ROW_H

#include "verifier/ledger/checklist.h"

/* The newest few, which each of several results asks for again. */
#define RECORDS_KEPT 16

/* Set the first two, and leave the rest zero. It tells of the checklist's present result. */
struct clean_row {
    struct checklist *checklist;
    const struct run *runs;
    struct held_record held[RECORDS_KEPT + 2];
};

/* The part of a record that is about the checklist's present result. One that is not there compared nothing.
 */
NEVER_NULL const struct run_record *record_for(const struct checklist *checklist,
                                               const struct run_record *whole);
/* Whether that source may bear on the record's result. */
bool record_is_fed_by(const struct run_record *record, const struct source_spec *source);

void clean_row_free(struct clean_row *row);
/* The record lives until one is read that is not next to it. */
int clean_row_record(struct clean_row *row, size_t run, const struct run_record **out);

/* An older lockstep recorded neither side's digest, nor which keys it left out. */
static inline bool record_tells_progress(const struct run_record *record)
{
    return record->comparison.owed.keys != NOT_KNOWN;
}

enum movement { STOOD_STILL, MOVED, MAY_HAVE_MOVED };

/* Of those that feed the result. */
enum movement movement_of_sources(const struct project *project, const struct run_record *newer,
                                  const struct run_record *older);

/* From the run before to this one. */
struct interval {
    bool is_told;           /* both records tell progress; if not, only the next is known */
    bool has_agreed_change; /* some key changed, and then agreed */
    bool side_moved[SIDES];
    enum movement sources;
};

/* The run must not be the first of the row. */
int clean_row_interval(struct clean_row *row, size_t run, struct interval *out);

/* How many runs, from the newest back, have all left one and the same key out. */
int clean_row_count_owing(struct clean_row *row, size_t *out);

#endif
