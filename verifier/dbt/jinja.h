/* Enough of Jinja to turn a dbt model into SQL without dbt or a database.
 *
 * What only they could tell is opaque: a made-up name stands for it in the SQL. A condition that depends on
 * it is a question, and the caller says which questions to answer with yes. */
#ifndef LOCKSTEP_DBT_JINJA_H
#define LOCKSTEP_DBT_JINJA_H

#include "common/base/map.h"
#include "verifier/dbt/jinja_tags.h"
#include "verifier/dbt/jinja_value.h"

/* The name that stands for the model's own table. */
#define THIS_TABLE "{{ this }}"

struct jinja_opaque {
    const char *written; /* the macro or variable, as the user spelled it */
    size_t line;
    bool is_macro;       /* rather than a value from outside */
    bool is_incremental; /* it is used under is_incremental(), or is given the model's own table */
};

struct jinja_macro {
    const struct jinja_template *template;
    size_t tag;
};

/* What the model's dbt project gives it. A zeroed struct is no project. */
struct jinja_library {
    struct map macros; /* by NAME, and by PACKAGE.NAME */
    struct jinja_items variables;
    bool has_all_variables;
};

enum dbt_run { DBT_FULL_REFRESH, DBT_INCREMENTAL };

struct jinja_request {
    const struct jinja_template *template;
    enum dbt_run run;
    const struct jinja_library *library;
    struct jinja_items config; /* from outside the file */
    struct strings affirmed;   /* questions */
};

struct jinja_result {
    const char *sql;
    struct indexes lines; /* for each line of the SQL, the template's */
    struct jinja_items config;
    size_t config_line;
    struct {
        LIST_FIELDS(struct jinja_opaque);
    } opaques;
    struct strings questions;
    bool asks_incremental; /* is_incremental() was called */
    bool asks_database;    /* a question was about a query's result or a macro's */
    bool runs_statements;  /* it changes something while it is rendered */
    bool is_refused;       /* the template raised an error */
    struct sql_gap gap;    /* the first thing that could not be rendered; else it has no reason */
};

bool jinja_is_template(const char *text);
struct jinja_result jinja_render(struct arena *arena, const struct jinja_request *request);
/* Adds the macros that a file defines. With a package, they are known only under its name. */
void jinja_learn_macros(struct arena *arena, const struct jinja_template *template, const char *package,
                        struct map *macros);
/* The first opaque thing that the text names, or NULL. */
struct jinja_opaque *jinja_opaque_in(const struct jinja_result *result, const char *text);

#endif
