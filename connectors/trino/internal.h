/* What the files of this folder share. */
#ifndef LOCKSTEP_TRINO_INTERNAL_H
#define LOCKSTEP_TRINO_INTERNAL_H

#include "common/values/json_scan.h"
#include "connectors/trino/trino.h"

#include <jansson.h>

/* address.c: what the URL and the environment say. What neither gives is NULL. */

struct trino_address {
    const char *origin; /* scheme://host:port */
    const char *user, *catalog, *schema, *timezone, *ca_file;
    const char *password, *token; /* at most one, and only with TLS */
    bool tls, compress;
    unsigned retries;
};

int trino_address_parse(const char *url, const char *folder, struct arena *arena, struct trino_address *out,
                        struct error *err);
bool trino_address_serves(const struct trino_address *address, const char *uri);
/* Takes the password or token out of an error that quotes the server. */
void trino_address_scrub(const struct trino_address *address, struct error *err);

struct trino_connection {
    struct connection base;
    struct trino_address address;
    struct trino_http *http;
    bool knows_catalogs;
    struct strings iceberg_catalogs;
};

/* http.c: one request, repeated while it fails in a way that may pass. */

struct trino_request {
    const char *uri;
    const char *body;      /* to POST; NULL for a GET */
    struct cursor *cursor; /* if there is one, it may be abandoned, and counts the bytes */
};

int trino_http_open(struct trino_connection *connection, struct error *err);
void trino_http_close(struct trino_http *http);
/* Replaces *reply with a whole body that came with status 200. */
int trino_http_fetch(struct trino_connection *connection, const struct trino_request *request,
                     struct buffer *reply, struct error *err);
/* Tries once and briefly, even after an interrupt. */
void trino_http_delete(struct trino_connection *connection, const char *uri);

/* statement.c: a statement's pages, in order. */

struct trino_statement {
    struct trino_connection *connection;
    struct cursor *cursor; /* as in a request */
    const char *sql;
    json_t *columns;  /* once a page has had them */
    struct scan rows; /* this page's, without the brackets around them all; perhaps none */
    bool started;
    bool may_lack_columns; /* it need not be a query */
    uint64_t rows_written;
    struct buffer page, id, next_uri;
};

/* Returns 1 for a page, or 0 once the statement has succeeded, or -1. The first call sends it. */
int trino_statement_advance(struct trino_statement *statement, struct error *err);
/* Cancels it if it is still running. */
void trino_statement_close(struct trino_statement *statement);
int trino_malformed(struct error *err);

/* types.c */

enum trino_kind {
    TRINO_OTHER, /* compared as Trino prints it */
    TRINO_BOOLEAN,
    TRINO_INTEGER,
    TRINO_DECIMAL,
    TRINO_NUMBER, /* a decimal of any size, from Trino 480 */
    TRINO_REAL,
    TRINO_DOUBLE,
    TRINO_CHAR,
    TRINO_VARCHAR,
    TRINO_VARBINARY,
    TRINO_UUID,
    TRINO_JSON,
    TRINO_DATE,
    TRINO_TIMESTAMP,
    TRINO_ZONED_TIMESTAMP,
    TRINO_TIME,
    TRINO_ZONED_TIME,
    TRINO_ARRAY, /* from here on, a type has parts */
    TRINO_MAP,
    TRINO_ROW,
};

struct trino_type {
    enum trino_kind kind;
    struct trino_type *parts; /* the element; the key and the value; or the fields */
    size_t part_count;
};

struct trino_column {
    const char *name;
    const char *type_name; /* as in "timestamp(6) with time zone" */
    struct trino_type type;
};

struct trino_columns {
    LIST_FIELDS(struct trino_column);
};

enum trino_kind trino_kind_of(const char *type_name);
void trino_type_column(enum trino_kind kind, struct column *column);
/* From the "columns" of a page. */
int trino_read_columns(const json_t *columns, struct arena *arena, struct trino_columns *out,
                       struct error *err);

/* query.c: the SQL that is sent for a query. */

/* The columns that a query would give, without reading rows. Fails for anything that could write. */
int trino_describe_query(struct trino_connection *connection, const char *sql, struct arena *arena,
                         struct trino_columns *out, struct error *err);
bool trino_holds_instants(const struct trino_type *type);
/* The query, changed if need be so that every value arrives exactly. */
const char *trino_exact_query(struct arena *arena, const char *sql, const struct trino_columns *columns);

/* cells.c: a row of a page, as a clean record. */

struct trino_scratch {
    struct buffer text, scalar, canonical, nested;
};

/* False if the row does not fit the columns. */
bool trino_add_record(struct scan *row, const struct trino_columns *columns, struct trino_scratch *scratch,
                      struct buffer *out);
void trino_scratch_free(struct trino_scratch *scratch);

/* statistics.c */
/* 0 if Trino cannot tell. */
uint64_t trino_estimate_rows(struct connection *connection, const char *query);
/* The names of the query's columns that are known to hold a value. */
struct strings trino_filled_columns(struct connection *connection, const char *query, struct arena *arena);

/* iceberg.c */
int trino_find_snapshot(struct connection *base, const struct table_name *name, struct arena *arena,
                        struct table_snapshot *out, struct error *err);

/* catalog.c: a table's name, completed from the URL. What neither gives is NULL. */
struct trino_place {
    const char *catalog, *schema, *table;
};

struct trino_place trino_place_of(const struct trino_address *address, const struct table_name *name);
const char *trino_full_name(struct arena *arena, const struct trino_place *place);

/* connection.c, cursor.c, catalog.c, dialect.c */
void trino_close(struct connection *base);
/* For a sandbox: in one statement, unless the result holds instants. */
int trino_fetch(struct connection *connection, const char *sql, struct arena *arena, struct rows *out,
                struct error *err);

int trino_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
const struct trino_column *trino_cursor_column(const struct cursor *cursor, size_t column);
int trino_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                   struct table *out, struct error *err);
int trino_list_tables(struct connection *base, struct arena *arena, struct strings *out, struct error *err);

extern const struct dialect trino_dialect;
extern const struct pushdown trino_pushdown;

#endif
