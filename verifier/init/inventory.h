/* The live database's tables, views, triggers and routines, each looked at when it is first asked for. */
#ifndef LOCKSTEP_INIT_INVENTORY_H
#define LOCKSTEP_INIT_INVENTORY_H

#include "common/base/map.h"
#include "connectors/connector.h"
#include "verifier/project/project.h"
#include "verifier/sql/accesses.h"

struct live_table {
    const char *name; /* as SQL names it in the sandbox */
    const char *bare; /* without its schema and quotes */
    bool exists;      /* or else some SQL will create it, and it has no columns yet */
    struct table table;
    const struct sample *sample; /* see sample.h */
    struct {
        const char *roles[ROLES];
        bool changes_in_place;
    } hints; /* from dbt, which beat any guess */
};

struct live_tables {
    LIST_FIELDS(struct live_table *);
};

enum code_kind { CODE_VIEW, CODE_TRIGGER, CODE_ROUTINE };

/* The schema and name of a trigger are its table's. */
struct live_code {
    enum code_kind kind;
    const char *label, *schema, *name;
    bool is_visible;
    const char *text, *text_query;
    const struct sql_accesses *accesses;
};

struct live_codes {
    LIST_FIELDS(struct live_code *);
};

struct inventory {
    struct connection *connection;
    const struct dialect *dialect;
    struct arena *arena;
    struct strings listed;      /* every table and view */
    struct strings search_path; /* if a sandbox would have another */
    const char *timezone;       /* likewise */
    struct live_codes code;
    struct strings notes; /* for the user: what was left out or taken for granted */
    /* Once the connection is lost, nothing more is found, and `err` says why. */
    bool is_lost;
    struct error *err;
    struct map by_bare_name, by_name, by_identity;
};

/* Takes the connection, the arena and the error from the struct. */
int inventory_load(struct inventory *inventory);
PRINTF_LIKE(2, 3) void inventory_note(struct inventory *inventory, const char *format, ...);
/* For what init can do without: false if the query failed, with the engine's reason in *why. */
bool inventory_fetch(struct inventory *inventory, const char *sql, struct rows *out, struct error *why);

/* A table that the user named. */
int inventory_require(struct inventory *inventory, const char *name, struct live_table **out);
/* A name from SQL that runs under that search path, which may be NULL. NULL if it names no table. */
struct live_table *inventory_table(struct inventory *inventory, const char *name, const struct strings *path);
struct live_table *inventory_future_table(struct inventory *inventory, const char *name);
/* All that the name may mean, whatever their arguments. */
struct live_codes inventory_routines(struct inventory *inventory, const char *name,
                                     const struct strings *path);
/* Of a view or a trigger. NULL if it cannot be seen. */
struct live_table *inventory_table_of(struct inventory *inventory, const struct live_code *code);
/* Fetches its text too, which is empty if it cannot be read. */
const struct sql_accesses *inventory_read(struct inventory *inventory, struct live_code *code);

bool tables_hold(const struct live_tables *tables, const struct live_table *table);
void tables_add_once(struct arena *arena, struct live_tables *tables, struct live_table *table);

#endif
