/* What init has made of a job so far, and the steps that add to it, in the order that they are taken. */
#ifndef LOCKSTEP_INIT_PLAN_H
#define LOCKSTEP_INIT_PLAN_H

#include "verifier/init/footprint.h"
#include "verifier/init/guess.h"
#include "verifier/init/init.h"

#define MOST_ROUTINES_READ 2000

/* The user's own file, or a statement for which init writes one. */
struct job_step {
    const char *file, *statement;
};

/* A rebuild that stores nothing. */
struct rebuild_query {
    const char *file, *sql; /* one of the two */
    struct table shape;     /* only its columns, and none if it cannot be run */
    struct strings words;
};

struct planned_job {
    LIST_FIELDS(struct job_step);
    struct footprint footprint;
    const char *name;           /* of its first routine or file */
    const char *date_parameter; /* or NULL */
    bool is_guess;
};

struct planned_result {
    struct live_table *table;
    struct live_table *copy; /* what the rebuild makes of it, which may be the table itself; or NULL */
    const struct rebuild_query *query;
    struct strings key, ignore;
    const char *why_key, *partition;
    const char *numbered;  /* a column that each side makes up */
    const char *surrogate; /* the same, if the project can say so; or else it is ignored */
    struct column_settings through, map;
};

struct planned_source {
    struct live_table *table;
    const char *why;
    struct source_guess guess;
    struct indexes parents;            /* the source that each foreign key leads to, or NOT_FOUND */
    struct column_settings references; /* columns, and the table that they name without a foreign key */
    const char *seed;                  /* a file of the user's, from the project's folder; or NULL */
    int64_t lookback;                  /* of a microbatch model that reads it; or 0 */
};

struct planned_file {
    const char *path, *text;
};

struct plan {
    const struct init_options *options;
    struct arena *arena;
    struct inventory inventory;
    struct planned_job jobs[SIDES];
    struct {
        LIST_FIELDS(struct rebuild_query);
    } queries;
    struct live_codes writers; /* with no job given: the routines that write the results */
    struct footprint sending;  /* of the triggers that the sender sets off */
    struct live_tables copies; /* all that is the rebuild's own */
    struct {
        LIST_FIELDS(struct planned_result);
    } results;
    struct {
        LIST_FIELDS(struct planned_source);
    } sources;
    struct live_tables positions, bookkeeping, lookups;
    struct live_tables uncompared; /* the job keeps them, and no rebuild was found */
    struct {
        LIST_FIELDS(struct planned_file);
    } files;
    struct strings to_fill;
};

static inline bool plan_has_job(const struct plan *plan)
{
    return plan->options->jobs[INCREMENTAL].count;
}

/* jobs.c */
int plan_jobs(struct plan *plan, struct error *err);
void plan_add_routine(struct plan *plan, enum side side, struct live_code *routine);
/* The statement that runs it. */
const char *plan_call(struct plan *plan, struct live_code *routine, const char **date_parameter);
bool plan_is_callable(struct plan *plan, struct live_code *code);

/* results.c, with copies.c and result_keys.c */
int plan_results(struct plan *plan, struct error *err);
struct planned_result *plan_result_of(const struct plan *plan, const struct live_table *table);
/* Gives each result its copy, and finds the rebuild if none was named. */
void plan_copies(struct plan *plan);
/* True if its name and columns are those of a second copy of the result. */
bool looks_like_copy(const struct live_table *table, const struct live_table *result);

/* sources.c and references.c */
int plan_sources(struct plan *plan);
struct planned_source *plan_source_of(const struct plan *plan, const struct live_table *table);
void plan_references(struct plan *plan);

/* result_keys.c. It needs the sources' keys. */
void plan_result_keys(struct plan *plan);

/* starting_rows.c */
bool column_is_position(const struct table_column *column);
void plan_add_starting_rows(struct plan *plan, struct buffer *sql);

/* seeds.c. Adds real rows as CSV: the first few, or for a table that other sources refer to, those that their
 * seeds need. */
int plan_copy_seed(const struct plan *plan, const struct planned_source *source, struct buffer *csv,
                   struct error *err);

/* project_file.c, source_lines.c and schema_file.c, which only plan their files */
int plan_project_file(struct plan *plan, const char *schema_file, struct error *err);
int plan_schema_file(struct plan *plan, const char *name, struct error *err);
int plan_add_source_lines(struct plan *plan, struct buffer *out, struct error *err);
void plan_add_note_lines(const struct plan *plan, struct buffer *out);
void plan_add_plain_table(const struct dialect *dialect, const struct live_table *live, struct buffer *out);
/* The path, from the project file's folder. */
const char *plan_from_project(const struct plan *plan, const char *path);

/* init.c */
const char *plan_path(const struct plan *plan, const char *name);
/* The name, or another if the user has such a file already. */
const char *plan_free_name(const struct plan *plan, const char *name);
void plan_file(struct plan *plan, const char *name, const char *text);
/* The text on one line, so that nothing in it can end a comment. */
const char *plan_comment_text(const struct plan *plan, const char *text);

#endif
