/* What a workspace takes in: the user's real files as they were when it was opened. */
#ifndef LOCKSTEP_TEST_RIG_WORKSPACE_SURVEY_H
#define LOCKSTEP_TEST_RIG_WORKSPACE_SURVEY_H

#include "common/base/arena.h"
#include "common/base/error.h"

#include <sys/stat.h>

/* Python checks these against their sources, so they may outlive a reset; compiling anew can take seconds. */
#define BYTECODE_FOLDER "__pycache__"

enum entry_kind {
    ENTRY_OUTSIDE, /* no part of the workspace */
    ENTRY_WAY,     /* a folder that is no part of it either, but leads to one */
    ENTRY_SHARED,  /* within it, yet it must stay real: a temporary folder, a socket, the sandbox */
    ENTRY_TREE,    /* a folder that was not looked into: it holds dependencies, or too much */
    ENTRY_ABSENT,  /* a link leads here, but there is nothing yet */
    ENTRY_HIDDEN,  /* it is there, but not in the workspace */
    ENTRY_FOLDER,
    ENTRY_FILE,
    ENTRY_LINK,
};

enum entry_zone {
    ZONE_PROJECT,    /* the project's folder, and what its links lead to */
    ZONE_REPOSITORY, /* the rest of the repository */
};

struct entries {
    LIST_FIELDS(struct entry *);
};

struct entry {
    const char *path; /* absolute, with no link before its last name */
    enum entry_kind kind;
    enum entry_zone zone;
    struct stat status;      /* not known of ENTRY_OUTSIDE */
    const char *destination; /* of a link; NULL if it leads nowhere that a workspace could take in */
    struct entries children; /* in the order of strcmp */
    size_t index;            /* in the survey's list */
};

struct workspace_survey {
    const char *project;      /* its folder */
    const char *top;          /* the repository's folder, or else the project's */
    const char *home;         /* the user's */
    struct strings temporary; /* the folders where private folders are made */
    struct strings shared;    /* the paths that must stay real */
    struct strings hidden;    /* the paths that start absent */
    struct strings roots;     /* the files and folders that are taken in, with all below them */
    struct entries entries;   /* the first is "/" */
};

int workspace_survey_take(const char *project_folder, const struct strings *hidden, struct arena *arena,
                          struct workspace_survey *out, struct error *err);
/* A path from the project's folder, made absolute. Real links are followed, up to the first hidden path. */
const char *workspace_survey_place(const struct workspace_survey *survey, const char *path,
                                   struct arena *arena);
/* True if the path lies within one of its roots. */
bool workspace_survey_covers(const struct workspace_survey *survey, const char *path);
struct entry *entry_child(const struct entry *folder, const char *name);

/* True for the name of a folder that a tool fills to save itself work, and that holds no state. */
bool is_cache_name(const char *name);
/* True for .git and its like. */
bool is_repository_name(const char *name);
/* True for what Lockstep itself writes during a test. */
bool is_own_name(const char *name);
void sort_paths(struct strings *paths);

#endif
