/* Running an outside program on one of a sandbox's databases. */
#ifndef LOCKSTEP_POSTGRES_COMMAND_H
#define LOCKSTEP_POSTGRES_COMMAND_H

#include "connectors/postgres/relay.h"

/* What a sandbox's commands share. All of it is borrowed. */
struct command_site {
    struct postgres_connection *admin;
    const char *const *databases; /* for each slot */
    const char *timezone;
    const char *password;            /* or NULL */
    const struct moved_clock *clock; /* or NULL */
    const char *socket_folder;       /* for the relay */
    bool has_relay;
    struct relay_route route;
    atomic_uint relays; /* that are running; a port that stays the same lets programs keep their caches */
};

/* Sets has_relay and the route, once the admin is connected by that URL. */
void command_site_find_route(struct command_site *site, const char *url);
/* Fills in run->outcome. Two threads may call it at once. */
int command_site_run(struct command_site *site, struct command_run *run, struct arena *arena,
                     struct error *err);

#endif
