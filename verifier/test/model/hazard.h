/* The things that happen to a pipeline, and the ways in which it then goes wrong. The project file and the
 * ledger name these too, so this header depends on nothing else in the verifier. */
#ifndef LOCKSTEP_TEST_MODEL_HAZARD_H
#define LOCKSTEP_TEST_MODEL_HAZARD_H

#include "common/base/arena.h"

enum hazard_subject { ON_SOURCE, ON_JOB, ON_CLOCK };
enum hazard_use { BY_DEFAULT, OPT_IN };

/* What a source's delivery must be able to express. */
enum hazard_carrier {
    ANY_DELIVERY,
    WITH_EDITS,
    WITH_DELETES,
    WITH_SNAPSHOTS, /* a live row can be sent again without counting twice */
    WITH_ORDER,     /* the job can tell the order of changes from that of arrival */
};

/* What a source's columns must offer. */
enum hazard_need {
    NEEDS_NOTHING,
    NEEDS_VALUE,
    NEEDS_GROUP,
    NEEDS_PARENT,
    NEEDS_ORDER, /* an event time, or a parent that may come later */
    NEEDS_EVENT_TIME,
    NEEDS_NULLABLE,
    NEEDS_KEY,
    NEEDS_CHANGE_ID,
    NEEDS_STAMP,
};

/* Failures under hazards of one family are likely to be one bug. */
enum hazard_family { FAMILY_OWN, FAMILY_EDIT, FAMILY_ARRIVAL, FAMILY_DATA, FAMILY_REPEAT };

/* `weight` is its share in random histories. Of several in a failure, that of the highest `blame` is named.
 * Fingerprints list hazards in this order, so rows may be added anywhere but never swapped. */
/* clang-format off */
#define HAZARD_TABLE(ROW) \
    /*              name          subject    use         carrier         need              family    weight blame */ \
    ROW(INSERT,     "insert",     ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_DATA,    5,  0) \
    ROW(CORRECT,    "correct",    ON_SOURCE, BY_DEFAULT, WITH_EDITS,     NEEDS_VALUE,      FAMILY_EDIT,    5,  2) \
    ROW(MOVE,       "move",       ON_SOURCE, BY_DEFAULT, WITH_EDITS,     NEEDS_GROUP,      FAMILY_EDIT,    4,  3) \
    ROW(TOGETHER,   "together",   ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_PARENT,     FAMILY_DATA,    3,  5) \
    ROW(DELETE,     "delete",     ON_SOURCE, BY_DEFAULT, WITH_DELETES,   NEEDS_NOTHING,    FAMILY_EDIT,    4,  4) \
    ROW(LATE,       "late",       ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_ORDER,      FAMILY_ARRIVAL, 3,  6) \
    ROW(TIE,        "tie",        ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_ARRIVAL, 3,  1) \
    ROW(NULL,       "null",       ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_NULLABLE,   FAMILY_DATA,    3,  9) \
    ROW(REPLAY,     "replay",     ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_REPEAT,  3,  8) \
    ROW(RERUN,      "rerun",      ON_JOB,    BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     1,  7) \
    ROW(CRASH,      "crash",      ON_JOB,    BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     2, 10) \
    ROW(TIME,       "time",       ON_CLOCK,  BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     3, 11) \
    ROW(VOLUME,     "volume",     ON_SOURCE, BY_DEFAULT, ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     0, 21) \
    ROW(FUTURE,     "future",     ON_SOURCE, OPT_IN,     ANY_DELIVERY,   NEEDS_EVENT_TIME, FAMILY_OWN,     1, 12) \
    ROW(STRAGGLER,  "straggler",  ON_SOURCE, OPT_IN,     ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     1, 17) \
    ROW(REKEY,      "rekey",      ON_SOURCE, OPT_IN,     WITH_DELETES,   NEEDS_KEY,        FAMILY_DATA,    2, 13) \
    ROW(OVERLAP,    "overlap",    ON_JOB,    OPT_IN,     ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     1, 18) \
    ROW(REORDER,    "reorder",    ON_SOURCE, OPT_IN,     WITH_ORDER,     NEEDS_CHANGE_ID,  FAMILY_OWN,     3, 16) \
    ROW(RESNAPSHOT, "resnapshot", ON_SOURCE, OPT_IN,     WITH_SNAPSHOTS, NEEDS_NOTHING,    FAMILY_REPEAT,  1, 15) \
    ROW(RESURRECT,  "resurrect",  ON_SOURCE, OPT_IN,     WITH_DELETES,   NEEDS_KEY,        FAMILY_DATA,    2, 14) \
    ROW(OUTAGE,     "outage",     ON_CLOCK,  OPT_IN,     ANY_DELIVERY,   NEEDS_NOTHING,    FAMILY_OWN,     2, 20) \
    ROW(SAME_STAMP, "same_stamp", ON_SOURCE, OPT_IN,     ANY_DELIVERY,   NEEDS_STAMP,      FAMILY_OWN,     2, 19)

#define HAZARD_AS_CONSTANT(id, ...) HAZARD_##id,
enum hazard { HAZARD_TABLE(HAZARD_AS_CONSTANT) HAZARDS };
/* clang-format on */

#define NO_HAZARD HAZARDS

struct hazard_traits {
    enum hazard_subject subject;
    enum hazard_use use;
    enum hazard_carrier carrier;
    enum hazard_need need;
    enum hazard_family family;
    unsigned weight, blame;
};

extern const struct hazard_traits hazard_traits[HAZARDS];

typedef unsigned hazard_set;

#define HAZARD_BIT(hazard) ((hazard_set)1 << (hazard))
#define ONLY(name) HAZARD_BIT(HAZARD_##name)
#define ALL_HAZARDS (HAZARD_BIT(HAZARDS) - 1)
#define UPDATE_HAZARDS (ONLY(CORRECT) | ONLY(MOVE))

extern const hazard_set DEFAULT_HAZARDS, SOURCE_HAZARDS, JOB_HAZARDS, CLOCK_HAZARDS;

enum cause {
    CAUSE_DOUBLE_COUNTING,
    CAUSE_LOST_CHANGE,
    CAUSE_STALE_VALUE,
    CAUSE_LEFTOVER_ROW,
    CAUSE_MISSING_ROW,
    CAUSE_EXTRA_ROW,
    CAUSE_OVERCOUNT,
    CAUSE_UNDERCOUNT,
    CAUSE_ROUNDING,
    CAUSE_WRONG_VALUE, /* the facts say no more */
    CAUSE_BOTH_COUNT_TWICE,
    CAUSE_JOB_FAILS,
    CAUSE_CHECK_FAILS,
    CAUSES,
};

/* Both end with NULL. */
extern const char *const hazard_names[HAZARDS + 1];
extern const char *const cause_names[CAUSES + 1];

static inline bool hazard_in(enum hazard hazard, hazard_set hazards)
{
    return hazards & HAZARD_BIT(hazard);
}

/* What `within` measures for it. */
static inline const char *hazard_bound_words(enum hazard hazard)
{
    return hazard == HAZARD_REPLAY ? "after the batch was first sent" : "behind the newest event";
}

struct strings hazard_set_names(struct arena *arena, hazard_set hazards);
hazard_set hazard_family_members(enum hazard_family family);
/* The one that is likeliest to be at fault; `insert` if there is none. */
enum hazard hazard_to_blame(hazard_set hazards);

#endif
