/* Keeping the passwords in URLs and connection strings out of everything that is shown or stored. */
#ifndef LOCKSTEP_SECRET_H
#define LOCKSTEP_SECRET_H

#include "common/arena.h"
#include "common/error.h"

/* The URL with each password and token replaced by ***. */
const char *secret_hide(struct arena *arena, const char *url);
/* Does the same wherever the error repeats one of the URL's secrets, as drivers do. */
void secret_scrub(struct error *err, const char *url);

#endif
