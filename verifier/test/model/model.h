/* All that is known of a project before any history is drawn: its sources, what its SQL hints at, and what
 * probing showed. Once probed it is only read, so a history means the same wherever and whenever it is
 * played.
 */
#ifndef LOCKSTEP_TEST_MODEL_MODEL_H
#define LOCKSTEP_TEST_MODEL_MODEL_H

#include "connectors/connector.h"
#include "verifier/sql/clues.h"
#include "verifier/sql/statements.h"
#include "verifier/test/model/rows.h"

/* The time of day at which the sandbox's clock starts, and so the latest event time of that day. */
#define CLOCK_STARTS_AT (5 * MINUTE)

struct compared_column {
    const char *name;
    size_t position[SIDES];
};

/* The compared columns, the key first. */
struct result_shape {
    struct compared_column *columns; /* NULL until the results have been compared once */
    size_t count, key_count;
    size_t widths[SIDES]; /* of each side's rows, with the columns that are not compared */
    const char **names[SIDES];
    /* The rebuild at that first comparison, which is on the seed. */
    uint64_t seed_digest;
    size_t seed_rows;
};

/* Where a run of the job can be interrupted. */
struct job_shape {
    size_t crash_points, overlap_points; /* in its first run */
    size_t statement_count;              /* of a SQL job */
    const bool *may_commit_inside;       /* for each of those */
    bool changes_files; /* a command does, beside its commits; those points lie within its first statement */
};

struct tables {
    LIST_FIELDS(struct table);
};

/* What reaches the rebuild's database, beyond the setup and the sources. */
struct rebuild_access {
    struct tables side_effects; /* that a write to a source may change */
    struct strings borrowed;    /* of which it is given the job's copy */

    struct strings own_copies; /* that the job writes, and the rebuild too */
};

enum edge_kind { EDGE_MONTH, EDGE_FEBRUARY, EDGE_LEAP_DAY, EDGE_YEAR, EDGE_NAMED, EDGE_CLOCK_CHANGE };

struct edge {
    enum edge_kind kind;
    int64_t time;     /* as a calendar shows it; of a clock change, the instant */
    const char *zone; /* of a clock change */
};

struct model {
    const struct project *project;
    const struct dialect *dialect;
    struct source *sources;
    size_t count;
    struct indexes parents_first;
    struct sql_hints hints;
    struct sql_clues clues;
    struct {
        LIST_FIELDS(struct edge);
    } edges;               /* in order */
    struct indexes counts; /* of rows, that the job may stop at; the largest first */
    size_t page;           /* the least of those, or 0 */
    int64_t now;           /* the instant at which the clock starts */
    int64_t today;         /* the midnight before it, on the project's clock */
    bool sees_statements;  /* something could tell one statement from several */
    bool may_read_clock;
    struct strings warnings;

    /* From probing. */
    const char *beyond_rig[HAZARDS]; /* why the sandbox cannot bring it about, or NULL */
    struct job_shape job;
    const struct result_shape *shapes; /* one for each result */
    struct rebuild_access access;

    int64_t longest_span;         /* after which time changes nothing more, as far as can be told */
    int64_t most_passing;         /* that one made-up step may take, for what its scheduled runs cost */
    const char *uncrossed_window; /* why no history reaches the end of the rebuild's window, or NULL */
};

#define EACH_SOURCE(each, model)                                                                             \
    for (const struct source *each = (model)->sources; each < (model)->sources + (model)->count; each++)

static inline bool either_side_is_program(const struct project *project)
{
    return job_is_program(&project->jobs[INCREMENTAL]) || job_is_program(&project->jobs[REBUILD]);
}

struct model_inputs {
    const struct project *project;
    struct connection *connection; /* to a database that has been set up */
    const struct sql_statements *setup;
    const char *job_sql[SIDES]; /* whatever can be seen of each */
    int64_t now;
};

int model_build(const struct model_inputs *inputs, struct arena *arena, struct model *out, struct error *err);
/* Sets seed_newest and present from the seed, and first shifts that if its dates are relative. */
void model_place_in_time(const struct model *model, struct source *source, struct arena *arena);

/* NULL if there is none of that name. */
const struct source *model_find_source(const struct model *model, const char *name);
const struct source *model_source_of_table(const struct model *model, const struct table *table);
/* Of the hazards of the job and the clock, those that the project lets happen. */
hazard_set model_job_hazards(const struct model *model, hazard_set opted_in);
/* Those, and each source's, if they can be brought about. */
hazard_set model_possible_hazards(const struct model *model);

#endif
