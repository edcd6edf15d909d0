/* The engines that lockstep knows. */
#include "connectors/connector.h"
#include "connectors/duckdb/duckdb.h"
#include "connectors/files/sandbox.h"
#include "connectors/odbc/odbc.h"
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"
#include "connectors/trino/trino.h"

#define ALL_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct connector *const connectors[] = {
    &(const struct connector){"sqlite", ALL_OF("sqlite:"), sqlite_connect, sqlite_open_sandbox, true,
                              "libsqlite3-dev"},
    &(const struct connector){"postgres", ALL_OF("postgresql://", "postgres://"), postgres_connect,
                              postgres_open_sandbox, true, "libpq-dev"},
    &(const struct connector){"duckdb", ALL_OF("duckdb:"), duck_connect, duck_open_sandbox, true},
    &(const struct connector){"files", (const char *const[]){NULL}, NULL, files_open_sandbox, true},
    &(const struct connector){"odbc", ALL_OF("odbc:"), ODBC_CONNECT, ODBC_OPEN_SANDBOX, false,
                              "unixodbc-dev"},
    &(const struct connector){"trino", ALL_OF("trino://"), TRINO_CONNECT, TRINO_OPEN_SANDBOX, false,
                              "libcurl4-openssl-dev"},
    NULL,
};

const struct connector *connector_for(const char *url)
{
    for (const struct connector *const *connector = connectors; *connector; connector++)
        for (const char *const *start = (*connector)->url_starts; *start; start++)
            if (text_starts(url, *start))
                return *connector;
    return NULL;
}

const char *url_file(const char *url)
{
    bool names_file = text_starts(url, "sqlite:") || text_starts(url, "duckdb:");
    const char *path = names_file ? strchr(url, ':') + 1 : "";
    return *path ? path : NULL;
}

int connector_require(const char *url, const struct connector **out, struct error *err)
{
    *out = connector_for(url);
    if (!*out)
        return FAIL(
            err,
            "A URL starts with postgresql://, sqlite:, duckdb:, trino:// or odbc:. Other engines are reached "
            "through ODBC.",
            "\"%.*s\" does not start a database URL", (int)strcspn(url, ":=@ "), url);
    if ((*out)->connect)
        return 0;
    error_set(err, NULL, "this lockstep was built without %s", (*out)->name);
    error_hint(err, "Install %s and build it again.", (*out)->package);
    return -1;
}

void connectors_start(void)
{
    sqlite_stop_on_exhaustion();
}
