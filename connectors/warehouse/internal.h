/* What the files of this folder share. */
#ifndef LOCKSTEP_WAREHOUSE_INTERNAL_H
#define LOCKSTEP_WAREHOUSE_INTERNAL_H

#include "connectors/warehouse/guard.h"
#include "connectors/warehouse/warehouse.h"

#include <pthread.h>

/* The rows of a source, as they have been read since it was last written. */
struct known_rows {
    const char *source;
    struct rows rows;
};

struct scratch_slot {
    const char *schema; /* its real name, with which the names of its other schemas start */
    bool is_made, is_checked;
    bool may_have_others;
    struct arena arena; /* of what is known */
    struct {
        LIST_FIELDS(struct known_rows);
    } known;
};

struct warehouse {
    struct sandbox base;
    struct warehouse_site site;
    struct sandbox_options options;
    struct dialect dialect;
    struct guard_rules rules;
    const char *run; /* the schema that marks the run, with whose name all its others start */
    bool is_marked;
    int64_t last_heartbeat;
    struct scratch_slot slots[SLOT_COUNT];
    pthread_mutex_t lock; /* for what is known, since two runs may overlap */
};

/* schemas.c. It drops what dead runs have left, too. */
int warehouse_claim(struct warehouse *warehouse, struct error *err);
int warehouse_send_heartbeat(struct warehouse *warehouse, struct error *err);
/* Those with that name, or with that and an underscore in front. */
int warehouse_list_schemas(struct warehouse *warehouse, const char *name, struct arena *arena,
                           struct strings *out, struct error *err);
int warehouse_renew(struct warehouse *warehouse, struct scratch_slot *slot, struct error *err);
int warehouse_drop_run(struct warehouse *warehouse, const char *run, struct error *err);

/* connection.c */
int warehouse_connect(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                      struct connection **out, struct error *err);
void warehouse_forget(struct warehouse *warehouse, struct scratch_slot *slot);

#endif
