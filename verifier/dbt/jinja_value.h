/* What a Jinja expression gives. */
#ifndef LOCKSTEP_DBT_JINJA_VALUE_H
#define LOCKSTEP_DBT_JINJA_VALUE_H

#include "verifier/sql/words.h"
#include "verifier/yaml/node.h"

enum jinja_kind {
    JINJA_UNDEFINED,
    JINJA_NONE,
    JINJA_FLAG,
    JINJA_NUMBER,
    JINJA_TEXT,
    JINJA_LIST,
    JINJA_DICT,
    JINJA_RELATION,
    JINJA_MACRO,   /* that adapter.dispatch chose; its text is the name */
    JINJA_FETCHED, /* the first column of a query's result; its text is the query */
    JINJA_OPAQUE,  /* only dbt could tell; its text is the name that stands for it in SQL */
};

struct jinja_value {
    enum jinja_kind kind;
    const char *text;          /* as it prints; NULL for a list or a dictionary */
    int64_t number;            /* of a number or a flag */
    struct jinja_items *items; /* shared by copies, as in Python */
    bool is_default;           /* of a variable that may be set where lint cannot see */
};

struct jinja_items {
    LIST_FIELDS(struct jinja_value);
    struct strings keys; /* of a dictionary; of arguments, "" for one that has no name */
};

#define JINJA_NOTHING ((struct jinja_value){JINJA_UNDEFINED, ""})

struct jinja_value jinja_flag(bool flag);
struct jinja_value jinja_number(struct arena *arena, int64_t number);
struct jinja_value jinja_text(const char *text);
/* An empty list or dictionary. */
struct jinja_value jinja_collection(struct arena *arena, enum jinja_kind kind);
struct jinja_value jinja_of_strings(struct arena *arena, const struct strings *strings);
struct jinja_value jinja_of_yaml(struct arena *arena, const struct node *node);

void jinja_append(struct arena *arena, struct jinja_items *items, const char *key, struct jinja_value value);
/* Replaces the key's value, or adds it. */
void jinja_put(struct arena *arena, struct jinja_items *items, const char *key, struct jinja_value value);
/* These two give JINJA_NOTHING for what is not there. An argument is found by its name, or else its place. */
struct jinja_value jinja_get(const struct jinja_items *items, const char *key);
struct jinja_value jinja_argument(const struct jinja_items *arguments, size_t place, const char *name);
/* The same for one that can only be given by its place. */
struct jinja_value jinja_first_argument(const struct jinja_items *arguments);

/* False if a part of it is opaque or fetched. */
bool jinja_is_known(struct jinja_value value);
/* These two are for known values. */
bool jinja_is_true(struct jinja_value value);
bool jinja_same(struct jinja_value a, struct jinja_value b);

#endif
