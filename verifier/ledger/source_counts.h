/* What the growth of a source's counts shows to have happened, and where that goes against `never`.
 *
 * Rows that are purged can hide changes. In a source that is changed in place, a row that goes and one that
 * comes look like one that was corrected. */
#ifndef LOCKSTEP_LEDGER_SOURCE_COUNTS_H
#define LOCKSTEP_LEDGER_SOURCE_COUNTS_H

#include "verifier/ledger/run.h"

enum total { TOTAL_ROWS, TOTAL_CHANGES, TOTAL_KEYS, TOTAL_GONE, TOTAL_UPDATES, TOTALS };
enum event { EVENT_NEW, EVENT_CORRECTION, EVENT_DELETE, EVENT_REPLAY, EVENTS };
extern const char *const total_names[TOTALS], *const event_names[EVENTS];

/* As one shadow run found it. Any number may be NOT_KNOWN, and any text but the name NULL. */
struct source_counts {
    const char *name, *newest_stamp;
    const char *state;      /* a digest that changes when the source does */
    const char *counted_to; /* the last loaded_at of a log, replays included */
    int64_t totals[TOTALS];
    int64_t events[EVENTS]; /* since the run before */
};

/* False if `before` is NULL, or lacks a total. */
bool counts_growth(const struct source_counts *before, const struct source_counts *now,
                   int64_t growth[TOTALS]);
/* From totals, or from their growth. Corrections in place take more than that, and are left alone. */
void counts_interpret(const struct source_spec *spec, const int64_t totals[TOTALS], int64_t events[EVENTS]);

struct contradiction {
    const char *source;
    enum hazard hazard;
    int64_t count;
    bool proved; /* nothing that the project allows gives such counts */
};

struct contradictions {
    LIST_FIELDS(struct contradiction);
};

/* The two halves of a signed correction may fall on either side of a run, which a longer span makes up for.
 */
enum counted_span { ONE_INTERVAL, SPAN_OF_RUNS };

void counts_find_contradictions(const struct source_spec *spec, enum counted_span span,
                                const int64_t growth[TOTALS], const int64_t events[EVENTS],
                                struct arena *arena, struct contradictions *out);
const char *contradiction_words(struct arena *arena, const struct contradiction *contradiction);

#endif
