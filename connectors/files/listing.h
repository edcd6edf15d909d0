/* The files that a path stands for, and what their folders' names say of their rows. */
#ifndef LOCKSTEP_FILES_LISTING_H
#define LOCKSTEP_FILES_LISTING_H

#include "common/base/arena.h"
#include "common/base/error.h"

#include <sys/stat.h>

enum file_format { FILES_UNKNOWN, FILES_CSV, FILES_JSON, FILES_PARQUET };

enum file_format format_by_name(const char *path);
/* Or by its first bytes, since some engines give Parquet files no extension. */
enum file_format format_of_file(const char *path);

/* A folder named name=value. */
struct folder_value {
    const char *name;
    const char *value; /* NULL for NULL */
};

struct folder_values {
    LIST_FIELDS(struct folder_value);
};

struct part {
    const char *path; /* absolute */
    const char *name; /* below the folder that was named */
    struct stat status;
    struct folder_values values;
};

enum listing_kind { LISTED_ALONE, LISTED_IN_FOLDER, LISTED_BY_PATTERN };

struct listing {
    const char *path;
    enum listing_kind kind;
    LIST_FIELDS(struct part); /* in the order of their names */
    bool has_values;
};

/* True for a folder or a pattern. */
bool listing_names_several(const char *path);
/* It is empty if nothing is there. A folder that cannot be read is an error, and so is a table whose files
 * are not all rows of it. */
int listing_take(const char *path, struct arena *arena, struct listing *out, struct error *err);
/* Fails unless all have one format. */
int listing_format(const struct listing *listing, enum file_format *out, struct error *err);
/* Fails if a file has come, gone or changed. */
int listing_check_unchanged(const struct listing *listing, struct error *err);

#endif
