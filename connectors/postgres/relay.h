/* Runs an outside program with its connections passing through here, so that its commits can be
 * counted, and it can be cut off or held at a chosen one. */
#ifndef LOCKSTEP_POSTGRES_RELAY_H
#define LOCKSTEP_POSTGRES_RELAY_H

#include "connectors/sandbox.h"

#include <sys/socket.h>

struct relay_route {
    const char *socket_path; /* where the program will connect */
    struct sockaddr_storage server;
    socklen_t server_size;
};

int relay_run(const struct relay_route *route, const struct sandbox_command *command,
              const struct process_spec *spec, struct arena *arena, struct sandbox_outcome *outcome,
              struct error *err);

#endif
