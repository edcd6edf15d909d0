/* The probes, as routines in a schema of the sandbox's own that tell their session's client what they see. */
#ifndef LOCKSTEP_POSTGRES_PROBES_H
#define LOCKSTEP_POSTGRES_PROBES_H

#include "connectors/postgres/internal.h"
#include "connectors/probes.h"

#define PROBE_SCHEMA "lockstep_probe"

int postgres_create_probes(struct connection *connection, struct error *err);
/* From now on the tally gets what the probes see in that session. */
void postgres_listen_to_probes(PGconn *link, struct probe_tally *tally);

#endif
