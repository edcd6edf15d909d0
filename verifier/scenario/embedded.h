/* Files from scenarios/ that are built into the program. */
#ifndef LOCKSTEP_SCENARIO_EMBEDDED_H
#define LOCKSTEP_SCENARIO_EMBEDDED_H

struct embedded_file {
    const char *path; /* within scenarios/ */
    const char *text;
};

/* Each ends with one that has no path. */
extern const struct embedded_file library_files[], demo_files[];

#endif
