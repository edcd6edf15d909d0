/* What an engine must say in SQL to hash rows where they are. In a template, @ stands for the operand. */
#ifndef LOCKSTEP_PUSHDOWN_H
#define LOCKSTEP_PUSHDOWN_H

#include "connectors/cursor.h"

struct connection;

/* The texts that every engine and lockstep itself give a value. */
enum common_form {
    FORM_NONE,
    FORM_INTEGER, /* as FORM_DECIMAL, and % applies to the column */
    FORM_DECIMAL, /* -1.5: no exponent and no needless zero */
    FORM_DOUBLE,  /* its bits in lower-case hex, with no negative zero; or NaN */
    FORM_REAL,
    FORM_BOOLEAN, /* true, false */
    FORM_INSTANT, /* 2025-03-04 00:00:00 in UTC, and any fraction without needless zeros */
    FORM_TIME,    /* 10:30:00, and likewise */
    FORM_BYTES,   /* x, and lower-case hex */
    FORM_TEXT,    /* just as a cursor delivers it */
};

/* The dearest first. */
enum text_hash { HASH_MD5, HASH_XXHASH64, TEXT_HASHES };

struct common_text {
    enum common_form form;
    const char *template; /* NULL only for NULL */
};

#define MOST_FIELDS_JOINED ((size_t)40) /* PostgreSQL takes 100 arguments */

/* One part of a row's text. Both are SQL. */
struct text_field {
    const char *value;
    const char *null_if; /* a cheaper operand that is NULL whenever the value is; NULL if it never is */
};

struct text_fields {
    LIST_FIELDS(struct text_field);
};

/* A cursor that has not been read from must not keep the connection from running other queries. */
struct pushdown {
    /* Optional, as a pair. What fails between them leaves the connection usable. `begin` sets *obstacle if
     * this server will not do. */
    int (*begin)(struct connection *connection, const char **obstacle, struct error *err);
    int (*end)(struct connection *connection, struct error *err);
    /* Optional. Until `end`, a query fails rather than wait long for a lock. */
    int (*limit_lock_waits)(struct connection *connection, struct error *err);
    /* Optional, for an engine whose cursors make no estimate. 0 if it cannot tell. */
    uint64_t (*estimate_rows)(struct connection *connection, const char *query);
    /* A column's text, by its own type, or else in FORM_TEXT. */
    struct common_text (*text_of)(const struct cursor *cursor, size_t column, bool as_text);
    /* The size of a text in bytes, as a field; -1 for NULL. */
    const char *size;
    /* The fields with commas between them. One that is NULL is empty. There are at most MOST_FIELDS_JOINED.
     */
    const char *(*join)(struct arena *arena, const struct text_fields *fields);
    /* For each hash that the engine has: the first 8 bytes of that of a text's UTF-8, as a signed big-endian
     * integer. Every engine has md5. */
    const char *hashes[TEXT_HASHES];
    const char *sum;                   /* of those, exactly */
    const char *totals[FORM_REAL + 1]; /* the sum of a column's finite values, as a decimal */
    const char *bytewise;              /* a text that groups and orders by its bytes */
    const char *fence;                 /* ends a select list, so that it is computed before it is grouped */
    /* A condition on a bitmap whose first bit is the lowest of its first byte. */
    const char *(*bit_is_set)(struct arena *arena, const char *bitmap, const char *index);
};

#endif
