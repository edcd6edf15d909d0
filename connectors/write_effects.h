/* What an engine would do with a write to a table, as its catalog tells. Nothing is written to find out. */
#ifndef LOCKSTEP_WRITE_EFFECTS_H
#define LOCKSTEP_WRITE_EFFECTS_H

#include "connectors/connector.h"

struct written_column {
    const char *name;
    bool nullable, has_default, generated, date_only, zoned;
    bool numbered;        /* its values are made up: by a counter, or at random */
    bool may_be_numbered; /* they are if an INSERT leaves it out, but nothing says that one does */
    bool fixed;           /* no UPDATE may set it */
    bool stamped;         /* an UPDATE that leaves it out sets it to the time */
    bool hidden;          /* from SELECT * */
    bool places_row;      /* a change to it may move the row to another partition */
    bool counts_in_text;  /* its default works a sequence's number into another value */
    bool strict_type;     /* its type refuses NULL, even in a copy of the column */
    bool beyond_json;     /* it holds values that would not come through JSON unchanged */
    int scale;            /* digits kept after the point, of a number or of seconds; or SCALE_FREE */
    size_t length;        /* of text, in characters; 0 if not limited */
    const char *sequence; /* that numbers it, and that a written value does not move; as SQL names it */
};

/* A foreign key, seen from one of its ends. */
struct link {
    const char *other; /* the table at the other end, named in full */
    struct strings columns, other_columns;
};

struct links {
    LIST_FIELDS(struct link);
};

struct reaction {
    const char *kind; /* "trigger" or "rule" */
    const char *name;
    const char *definition; /* its events, ON and the table; then BEGIN and its body, if that is SQL */
};

struct write_effects {
    const char *schema, *name;
    const char *full_name;            /* quoted; the same table in every session */
    const char *not_a_table;          /* what it is instead, such as "view"; or NULL */
    const char *without_transactions; /* the storage that cannot roll back; or NULL */
    bool keeps_history;               /* of the rows that are updated or deleted */
    bool has_heirs;                   /* it shows the rows of tables that an INSERT does not reach */
    bool has_row_security;
    bool partly_hidden; /* this user may not be shown every trigger and reference */
    struct {
        LIST_FIELDS(struct written_column);
    } columns;
    struct {
        LIST_FIELDS(struct strings);
    } unique_keys;
    struct links parents, children;
    struct {
        LIST_FIELDS(struct reaction);
    } reactions; /* those that are enabled, its partitions' too */
    /* Where a catalog shows a reader less than it shows a writer: queries that count the table's triggers by
     * event, and its children's links by column. Each ends in IN, and wants a list of strings. */
    const char *count_triggers, *count_children;
};

/* NULL if there is none. */
const struct written_column *write_effects_column(const struct write_effects *effects, const char *name);

/* For connectors: the catalog's queries, in which @ stands for the table. Traits are the names of the flags
 * above, with spaces between. */
struct effect_queries {
    const char *table;       /* schema, name, not_a_table, without_transactions, traits */
    const char *columns;     /* name, traits, scale, length, sequence */
    const char *unique_keys; /* place from 1, column */
    const char *parents;     /* place from 1, column, and the other end's schema, table and column */
    const char *children;    /* likewise */
    const char *reactions;   /* kind, name, definition */
};

int write_effects_read(struct connection *connection, const struct effect_queries *queries, const char *table,
                       struct arena *arena, struct write_effects *out, struct error *err);

/* The parts of a table's quoted name, as strings in SQL. *schema is left alone if the name has none. */
void write_effects_split_name(struct arena *arena, const struct dialect *dialect, const char *sql_name,
                              const char **schema, const char **table);

#endif
