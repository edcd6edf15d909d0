/* The project file: one incremental job, its rebuild, its sources and its results. */
#ifndef LOCKSTEP_PROJECT_H
#define LOCKSTEP_PROJECT_H

#include "connectors/files/writer.h"
#include "verifier/dbt/spec.h"
#include "verifier/diff/diff.h"
#include "verifier/project/checks.h"
#include "verifier/test/model/hazard.h"
#include "verifier/yaml/node.h"

#define PROJECT_FILE "lockstep.yml"
#define MOST_RESULTS 1024
#define UNBOUNDED (-1)
#define DEFAULT_SCHEDULE DAY

enum delivery { DELIVERY_IN_PLACE, DELIVERY_VERSIONS, DELIVERY_SIGNED, DELIVERY_APPEND };
enum role {
    ROLE_EVENT_TIME,
    ROLE_LOADED_AT,
    ROLE_CHANGE_ID,
    ROLE_BATCH,
    ROLE_WEIGHT,
    ROLE_DELETED,
    ROLE_OP,
    ROLES
};
enum operation { OPERATION_INSERT, OPERATION_UPDATE, OPERATION_DELETE, OPERATION_SNAPSHOT, OPERATIONS };

/* Both end with NULL. */
extern const char *const delivery_names[];
extern const char *const role_names[ROLES + 1];

struct reference {
    struct strings columns;
    const char *parent;
};

struct source_spec {
    const char *name;
    const struct node *node; /* for messages */
    enum delivery delivery;
    const char *seed;
    bool relative_dates;
    const char *folder; /* where it arrives as files; or NULL */
    enum written_format format;
    struct strings key;
    const char *roles[ROLES];
    const char *operation_labels[OPERATIONS];
    bool key_only_deletes;
    struct {
        LIST_FIELDS(struct reference);
    } references;
    hazard_set never, also;        /* the project's own included */
    int64_t within[HAZARDS];       /* or UNBOUNDED */
    size_t largest_batch;          /* 0: no bound */
    struct column_settings values; /* more that a column may hold, an entry for each */
    const char *affects;           /* a query from its changed rows to columns of the result */
};

enum run_dates { DATES_NONE, DATES_CHANGED, DATES_NEWEST };

struct job_spec {
    struct strings run; /* SQL files */
    const char *command;
    struct dbt_spec dbt;
    enum run_dates run_dates;
    const char *date_parameter;
    int64_t timeout;
    const char *result, *live, *database;
    const struct node *result_node, *live_node; /* where those are written, or NULL */
    int64_t every;                              /* the job's schedule */
    bool drains;           /* it takes a page at a time, and is run until nothing changes */
    struct strings trusts; /* tables that the rebuild may take from the job */
};

static inline bool job_is_program(const struct job_spec *job)
{
    return job->command || job->dbt.select;
}

static inline bool job_exists(const struct job_spec *job)
{
    return job->run.count || job_is_program(job);
}

/* True if its result in a sandbox is a file, a folder or a pattern. */
bool job_has_file_result(const struct job_spec *job);

/* What is read in production. */
static inline const char *job_live_relation(const struct job_spec *job)
{
    return job->live ? job->live : job->result;
}

/* What may run in a warehouse, though Lockstep cannot see what it writes. */
enum consent { CONSENT_HOOKS, CONSENT_COMMANDS, CONSENT_ROUTINES, CONSENT_MACROS, CONSENTS };

extern const char *const consent_names[CONSENTS + 1];

struct acceptance {
    enum hazard hazard;
    enum cause cause; /* CAUSES: any */
    const char *reason, *expires;
};

/* The gate's rules that can be waived, besides those for hazards. */
enum gate_rule { RULE_LAG, RULE_STILLNESS, RULE_NEVER, RULE_DEPLOYED, GATE_RULES };
extern const char *const gate_rule_names[GATE_RULES];

struct gate_spec {
    size_t runs, days;
    int64_t max_age, max_lag;
    bool require_correction;
    const char *waivers[HAZARDS], *rule_waivers[GATE_RULES]; /* each a reason, or NULL */
};

struct project_list {
    LIST_FIELDS(struct project);
};

/* What `results` says of one, beyond its two sides and how they are compared. */
struct result_spec {
    const char *name; /* NULL unless it is from `results` */
    const struct node *name_node, *node;
    const char *file;               /* of the dbt model that it is, or NULL */
    const char *surrogate;          /* it is among the columns that the rules ignore */
    struct column_settings through; /* a column, and the result whose surrogates it holds */
    struct strings after;
    const char *at_rest;          /* why the gate need not see it change, or NULL */
    struct strings upstream;      /* the results that it is made from, directly or not, in their order */
    struct project_list siblings; /* all the results, itself among them */
};

/* Paths are as written: relative to `folder`. */
struct project {
    const char *path, *folder, *name, *owner;
    const struct node *root;
    const char *sandbox, *timezone;
    const char *sandbox_schema;
    bool consents[CONSENTS];
    struct strings setup;
    struct strings state; /* files and folders that a command writes, besides its results */
    struct diff_rules rules;
    const char *where, *partition;
    struct job_spec jobs[SIDES];
    struct {
        LIST_FIELDS(struct source_spec);
    } sources;
    hazard_set never, also;
    struct {
        LIST_FIELDS(struct acceptance);
    } accepted;
    const char *as_of;       /* a query for the point that the live rebuild was built up to */
    int64_t rebuild_max_age; /* 0: any */
    struct strings watch;
    const char *on_difference;
    struct gate_spec gate;
    struct check_specs checks;
    /* In order of dependence. Each is a project of one: a copy of this with its own sides, rules and checks.
     * If there are any, this one has none of those. */
    struct project_list results;
    struct result_spec result;        /* in one of them */
    const struct project *as_written; /* before dbt was consulted; else NULL */
};

/* A project without `results` is its own one result. */
static inline size_t project_result_count(const struct project *project)
{
    return project->results.count ? project->results.count : 1;
}

static inline const struct project *project_result(const struct project *project, size_t index)
{
    return project->results.count ? &project->results.items[index] : project;
}

#define EACH_RESULT(each, whole)                                                                             \
    for (const struct project *each = project_result(whole, 0);                                              \
         each < project_result(whole, 0) + project_result_count(whole); each++)

/* Of a project with results, or among a result's siblings. NULL if there is none of that name. */
const struct project *project_find_result(const struct project *project, const char *name);
/* The result whose surrogates that column holds, or NULL. */
const struct project *result_through(const struct project *result, const char *column);
/* What that side calls a column of the job's. */
const char *result_column_on(const struct project *result, enum side side, const char *column);

/* What a command will use. A variable that is not set is an error only in those keys. */
enum project_use {
    USE_SANDBOX = 1,
    USE_OWN_SANDBOX = 2, /* no --sandbox overrides it */
    USE_LIVE = 4,
    USE_FINGERPRINT = 8,
    USE_NAME = 16,
    USE_CHECKS = 32,   /* on a side that is named elsewhere */
    USE_EVIDENCE = 64, /* the ledger's, which may go by dbt's graph */
};

/* `path` is a file, a folder that holds one, or NULL for the current folder. */
int project_load(const char *path, unsigned uses, struct arena *arena, struct project *out,
                 struct error *err);

/* Adds a condition, if there is one, to the project's own, or to each result's. */
void project_narrow(struct project *project, const char *where, struct arena *arena);

/* Adds the paths of its SQL files; of a dbt job, its models and macros; of a command, the SQL files that it
 * names. */
void job_files(const struct project *project, const struct job_spec *job, struct arena *arena,
               struct strings *out);
/* The results that are files, of both sides, and the state. */
struct strings project_written_files(const struct project *project, struct arena *arena);
/* Adds the files that an item of `watch` stands for: a file, a folder or a pattern. */
void watched_files(const struct project *project, const char *pattern, struct arena *arena,
                   struct strings *out);

#endif
