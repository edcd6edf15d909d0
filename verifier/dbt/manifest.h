/* dbt's manifest.json, as far as Lockstep needs it. A text that the manifest lacks is NULL. */
#ifndef LOCKSTEP_DBT_MANIFEST_H
#define LOCKSTEP_DBT_MANIFEST_H

#include "common/base/error.h"
#include "common/base/map.h"

enum dbt_kind { DBT_MODEL, DBT_SEED, DBT_SNAPSHOT, DBT_SOURCE, DBT_PROJECT_HOOK, DBT_TEST, DBT_KINDS };

/* As dbt calls them. Ends with NULL. */
extern const char *const dbt_kind_names[DBT_KINDS + 1];

struct dbt_column {
    const char *name, *type;
    bool is_required, is_unique; /* by a constraint, or by one of dbt's own tests */
};

enum dbt_deletes { DELETES_IGNORED, DELETES_END_VERSION, DELETES_ADD_VERSION };

struct dbt_snapshot {
    const char *valid_from, *valid_to, *version_id, *updated_at, *is_deleted; /* dbt's own columns */
    const char *open_end;   /* SQL for the valid_to of a current version; NULL if that is NULL */
    const char *changed_at; /* the source's column, under the timestamp strategy */
    struct strings checked; /* the only columns whose changes it follows; none if it follows all */
    enum dbt_deletes deletes;
};

struct dbt_node {
    enum dbt_kind kind;
    const char *id, *name, *package;
    const char *label;            /* its name, with its version if it has one */
    const char *file, *yaml_file; /* from its package's folder */
    const char *database, *schema, *table;
    bool quotes_names;
    const char *materialized, *strategy, *partition;
    struct strings unique_key, predicates;
    const char *event_time, *loaded_at; /* the second is a source's freshness column */
    const char *batch_size;             /* of a microbatch model: hour, day, month or year */
    size_t lookback;                    /* in batches */
    bool has_hooks, is_python;
    bool has_own_storage; /* its settings say where its files lie */
    const char *raw_code, *compiled_code;
    struct strings parents, macros; /* by their ids */
    struct {
        LIST_FIELDS(struct dbt_column);
    } columns;
    struct dbt_snapshot snapshot;
};

struct dbt_macro {
    const char *name, *package, *file, *code;
    struct strings macros; /* that it calls */
};

struct dbt_manifest {
    const char *project, *adapter;
    struct map nodes;  /* of struct dbt_node, by id */
    struct map macros; /* of struct dbt_macro, by id */
};

int dbt_manifest_load(const char *path, struct arena *arena, struct dbt_manifest *out, struct error *err);
/* Writes a manifest that has only these nodes, and no macro's code. */
int dbt_manifest_trim(const char *from, const struct strings *ids, const char *to, struct error *err);
/* Gives columns, and their types, to the nodes that are in dbt's catalog.json. */
int dbt_manifest_add_catalog(struct dbt_manifest *manifest, const char *path, struct arena *arena,
                             struct error *err);

/* NULL if there is none. */
struct dbt_node *dbt_find_node(const struct dbt_manifest *manifest, const char *id);
struct dbt_column *dbt_find_column(const struct dbt_node *node, const char *name);
/* As SQL names them, with that after the table's name: the table alone, and with its schema. */
const char *dbt_table_name(struct arena *arena, const struct dbt_node *node, const char *suffix);
const char *dbt_relation(struct arena *arena, const struct dbt_node *node, const char *suffix);
/* An incremental model or a snapshot: each run builds on what the last one left. */
bool dbt_is_kept(const struct dbt_node *node);

#endif
