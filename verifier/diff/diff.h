/* Exact comparison of two multisets of rows. */
#ifndef LOCKSTEP_DIFF_H
#define LOCKSTEP_DIFF_H

#include "connectors/rows.h"

enum side { INCREMENTAL, REBUILD, SIDES };
extern const char *const side_names[SIDES];

enum diff_kind { KIND_MISSING, KIND_EXTRA, KIND_DUPLICATED, KIND_CHANGED, KIND_TOLERATED, KINDS };
extern const char *const diff_kind_names[KINDS];

enum strategy { STRATEGY_STREAM, STRATEGY_AUTO, STRATEGY_PUSHDOWN };

#define DIFF_DEFAULT_MEMORY (512 * MIB)
#define DIFF_MOST_THREADS ((size_t)64)
/* Of one key's rows on one side, no more than this are kept to be shown. */
#define DIFF_ROWS_SHOWN ((size_t)50)

struct column_setting {
    const char *column, *value;
};

struct column_settings {
    LIST_FIELDS(struct column_setting);
};

/* What counts as equal. A zeroed struct is the strictest. */
struct diff_rules {
    struct strings key, columns, ignore;
    struct column_settings map; /* from the incremental side's name to the rebuild's */
    struct column_settings abs, rel, types;
    struct column_settings date_formats; /* a NULL column stands for all */
    char decimal_mark;                   /* of a column that could be read either way */
    bool empty_is_null, ignore_case, trim, skip_empty_rows;
    bool from_project; /* so advice names its keys too */
    struct strings ignore_if_present;
};

struct diff_progress {
    const char *phase;
    uint64_t rows;
    double done; /* of this phase, from 0 to 1; negative if unknown */
};

struct connection;
struct diff_result;
struct engine;
struct table_snapshots;
struct tolerance;

struct diff_row {
    enum diff_kind kind;
    enum side side;
    bool starts_key;
    const struct value *cells; /* one for each column of the result */
    unsigned set_aside;        /* the reason, if its key was */
};

/* For a caller that needs more than the verdict. Each hook is optional, and those with a `worker` are called
 * from that many threads at once. */
struct diff_watcher {
    /* Once the result's columns are known, and before any row is read. */
    int (*planned)(void *context, const struct diff_result *result, struct error *err);
    /* Before any row is seen, if the rows that agree have stayed in the engines. They will not be seen, but
     * can be asked about until the comparison ends, as agreed_rows.h says. */
    void (*stayed_remote)(void *context, struct engine *engine);
    /* Gets every other row, in no order. */
    void (*see_row)(void *context, size_t worker, enum side side, const struct value *cells);
    /* Once every row has been read. */
    int (*scanned)(void *context, struct error *err);
    /* Is asked of each row of a key that may differ. The key is left out of the counts and the verdict if
     * any row gives a reason other than 0. */
    unsigned (*set_aside)(void *context, size_t worker, const struct value *cells);
    /* Last of all. It may go over the rows again, as revisit.h says. */
    int (*finished)(void *context, struct engine *engine, struct error *err);
};

struct diff_options {
    struct diff_rules rules;
    size_t limit;        /* differing keys to keep */
    size_t memory;       /* 0: the default */
    size_t threads;      /* 0: all processors */
    unsigned blind_bits; /* of each bucket's sum, which are disregarded: tests force collisions so */
    enum strategy strategy;
    bool tolerances_checked; /* on other rows, so one that these give nothing to apply to is no error */
    bool wants_census;       /* of rows that stay in the engines; see agreed_rows.h */
    const char *census_by;   /* the column that breaks it down, or NULL */
    void (*on_note)(const char *text); /* what is done and why, with the SQL */
    void (*on_progress)(void *context, const struct diff_progress *progress);
    /* Gets every row of every key that differs beyond a tolerance, set aside or not, in key order, once the
     * counts are known. */
    int (*on_row)(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err);
    struct diff_watcher watcher;
    void *context;
};

struct diff_input {
    struct cursor *cursor;
    const char *label; /* what a person calls it */
    struct strings primary_key;
    struct connection *connection; /* with the query that the cursor is yet to read; or NULL */
    const char *query;
    bool is_rewritten; /* the cursor changes what the query gives, so the engine cannot hash it */
    const struct table_snapshots *snapshots; /* that the query reads, or NULL */
};

struct diff_column {
    const char *name;
    size_t position[SIDES]; /* in each side's cursor */
    enum value_type type;
    struct reading readings[SIDES];    /* each says whether it was `guessed` */
    const struct tolerance *tolerance; /* or NULL */
    bool inferred;                     /* reading its text as numbers or times made some cells equal */
    uint64_t changed;                  /* keys of that kind in which it differs */
    const char *net; /* the incremental total less the rebuild's; NULL if it is not a finite number */
};

struct difference {
    enum diff_kind kind;
    uint64_t counts[SIDES];
    struct {
        LIST_FIELDS(struct value *);
    } rows[SIDES]; /* those without a match first */
};

struct read_snapshot {
    const char *table, *id;
};

/* Lives in the caller's arena. */
struct diff_result {
    bool equal;
    const char *labels[SIDES];
    struct diff_column *columns; /* the key first */
    size_t column_count, key_count;
    bool whole_row_key; /* no key was given or found */
    bool values_withheld;
    uint64_t rows[SIDES], keys[KINDS];
    struct strings only[SIDES]; /* columns that the other side lacks */
    struct {
        LIST_FIELDS(struct difference);
    } differences;
    struct strings hints;    /* what the differences look like, and the flag that would accept them */
    struct strings warnings; /* what was skipped or assumed */
    const char *partition;   /* the column that `partitions` break it down by, or NULL */
    struct {
        LIST_FIELDS(const struct partition *);
    } partitions;
    bool pushed_down[SIDES];
    struct {
        LIST_FIELDS(struct read_snapshot);
    } snapshots[SIDES]; /* of tables that keep their own */
    uint64_t bytes_read;
};

/* Reads both cursors to their ends. Any failure to read every row is an error, never a verdict. */
int diff_run(const struct diff_input inputs[SIDES], const struct diff_options *options, struct arena *arena,
             struct diff_result *out, struct error *err);

/* The position of a compared column, by its exact name or failing that in any letter case; or NOT_FOUND. */
size_t diff_find_column(const struct diff_result *result, const char *name);
/* The same, but fails with a message that says what named it. */
int diff_require_column(const struct diff_result *result, const char *role, const char *name, size_t *out,
                        struct error *err);
/* Sets `out` to bytes that are the same exactly for rows with one key, and that order them by it. */
void diff_spell_key(const struct diff_result *result, const struct value *cells, struct buffer *out);
/* Takes out all that tells of the data: rows, keys, partitions, signed errors, and the hints on differences.
 */
void diff_withhold_values(struct diff_result *result);

/* Keys that differ beyond any tolerance. */
static inline uint64_t diff_wrong_keys(const struct diff_result *result)
{
    return result->keys[KIND_MISSING] + result->keys[KIND_EXTRA] + result->keys[KIND_DUPLICATED] +
           result->keys[KIND_CHANGED];
}

/* Any row of the difference, for its key. */
static inline const struct value *difference_key(const struct difference *difference)
{
    return difference->rows[difference->rows[INCREMENTAL].count ? INCREMENTAL : REBUILD].items[0];
}

#endif
