/* The scenario language, which serves the built-in library, users' own scripts and saved failures. */
#ifndef LOCKSTEP_TEST_HISTORY_SCRIPT_H
#define LOCKSTEP_TEST_HISTORY_SCRIPT_H

#include "verifier/test/history/history.h"
#include "verifier/test/model/times.h"

enum action { ACTION_HAZARD, ACTION_RUN, ACTION_SEED, ACTION_LOAD, ACTION_SQL, ACTION_REPEAT, ACTION_WAIT };

/* "The group" is that of the row that the step before concerned. */
enum row_pick {
    ROW_ANY,
    ROW_SAME,
    ROW_SIBLING, /* any in the group */
    ROW_HIGHEST, /* these four: in the group, or in the largest one if no step came before */
    ROW_LOWEST,
    ROW_NEWEST,
    ROW_OLDEST,
    ROW_LATEST, /* these two: by event time, in the whole source */
    ROW_EARLIEST,
    ROW_ALONE, /* in the smallest group */
    ROW_EDGE,  /* the oldest that `within` lets this hazard reach */
};

static inline bool row_pick_is_in_group(enum row_pick how)
{
    return how >= ROW_SIBLING && how <= ROW_OLDEST;
}

enum value_pick {
    PICK_ANY,
    PICK_SAME,
    PICK_NEW,
    PICK_OTHER,
    PICK_PREVIOUS,
    PICK_HIGHER,
    PICK_LOWER,
    PICK_OPPOSITE,
    PICK_NULL,
    PICK_ALL,
    PICK_LONE, /* a new group, and NULL in the column */
};

static inline bool value_pick_needs_number(enum value_pick how)
{
    return how == PICK_HIGHER || how == PICK_LOWER || how == PICK_OPPOSITE;
}

/* How far back a change reaches, or how far on the clock moves. */
enum distance_kind {
    BY_ANY,
    BY_SPAN,
    BY_MONTHS,
    BY_NOTHING,
    BY_LIMIT,
    BY_ALL,
    BY_PARENT,
    BY_LONGEST,     /* the longest span that matters to the SQL */
    BY_RETRY_LIMIT, /* forward, as far as leaves the last batch fit to be retried */
};

enum loop {
    EACH_TIME,
    EACH_VALUE,
    EACH_GROUPING,
    EACH_NULLABLE,
    EACH_COLUMN,
    EACH_CHOICE,
    EACH_DATE,
    EACH_NULLABLE_KEY,
    EACH_STATEMENT,
    EACH_RANK,
};

/* False for a loop that is not over columns. */
bool loop_fields(enum loop loop, enum field_set *out);

enum batch_pick {
    BATCH_ANY,
    BATCH_LAST,
    BATCH_OF_SOURCE, /* the nth of those that the source could send again */
    BATCH_NUMBERED,
};

struct script_steps {
    LIST_FIELDS(struct script_step);
};

/* Whatever is zero or NULL, the generator picks. */
struct script_step {
    enum action action;
    enum hazard hazard;
    const struct node *node; /* NULL if it comes from no file */
    const char *source, *column;
    const struct node *key, *set; /* for a seed, `set` has its rows by source */
    enum row_pick row;
    enum value_pick value;
    bool sets_one_column; /* or else an update now and then sets a second */
    enum landmark at;
    enum distance_kind by;
    int64_t distance;
    enum hold hold;
    struct bulk bulk; /* without its spread, which `spread` names */
    const struct node *spread;
    enum batch_pick which;
    size_t batch;
    struct job_point point;
    const char *text; /* a run date, a file or SQL */
    enum loop each;
    size_t times;
    struct script_steps body;
};

#define PLAIN_RUN ((struct script_step){.action = ACTION_RUN, .hazard = NO_HAZARD})

enum script_origin { SCRIPT_LIBRARY, SCRIPT_RANDOM, SCRIPT_USER };

struct script {
    enum script_origin origin;
    const char *name, *path;
    struct script_steps steps;
    enum sending sending;
    const char *recorded; /* the day on which its clock started, or NULL if that does not matter */
    bool is_saved; /* from a finding. It must pass on the mended job, which may not let each step happen */

    /* Of a library script. */
    enum hazard hazard;
    bool essential; /* played even when runs are slow */
};

/* A run date may be given under the project's own name for it, or as ds. Its origin is then the user. */
int script_parse(const struct node *root, const char *date_parameter, struct arena *arena, struct script *out,
                 struct error *err);
/* To name a hazard in a scenario is to opt in. */
hazard_set script_named_hazards(const struct script_steps *steps);

/* Adds a scenario file that plays the history. */
void script_write(const struct model *model, const struct history *history, const char *name,
                  struct buffer *out);

#endif
