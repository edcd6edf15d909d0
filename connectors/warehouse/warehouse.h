/* A sandbox in the user's own warehouse: schemas that this run makes, marks as its own, and drops. Every
 * statement passes a guard first, and is counted. It asks nothing of the engine but schemas: no transactions,
 * and no keys. */
#ifndef LOCKSTEP_WAREHOUSE_H
#define LOCKSTEP_WAREHOUSE_H

#include "connectors/sandbox.h"

struct warehouse_site;

/* What a connector tells of its engine. In a template, @ is a schema's name. */
struct warehouse_engine {
    /* A session that can write, in which a bare name means a table of that schema. */
    int (*connect)(const struct warehouse_site *site, const char *schema,
                   const struct sandbox_options *options, enum connection_purpose purpose,
                   struct connection **out, struct error *err);
    /* The URL of such a session, for a command. */
    const char *(*url_in)(const struct warehouse_engine *engine, struct arena *arena, const char *url,
                          const char *schema);
    const char *schema_attribute; /* of an ODBC connection string */
    const char *current_schema;   /* a query, where the driver might not heed that */
    const char *list_schemas, *list_tables;
    const char *drop_schema; /* with all that is in it */
    bool has_transactions;
    bool writes_spread; /* through a view or a foreign key, to another table */
};

struct warehouse_site {
    const struct warehouse_engine *engine;
    const char *url, *name;
    const char *catalog;      /* if the URL names one */
    struct connection *admin; /* it can write, and is in no scratch schema; the sandbox takes it over */
};

int warehouse_open(const struct warehouse_site *site, const struct sandbox_options *options,
                   struct sandbox **out, struct error *err);

#endif
