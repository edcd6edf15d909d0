/* What a user names as one side of a comparison. Its text is looked at here, and nowhere else. */
#ifndef LOCKSTEP_DIFF_SIDE_H
#define LOCKSTEP_DIFF_SIDE_H

#include "common/base/base.h"

enum side_kind { SIDE_FILE, SIDE_TABLE, SIDE_QUERY };

struct side_spec {
    enum side_kind kind;
    const char *url; /* of the database that has the table or runs the query */
    union {
        struct {
            const char *path;
            bool standard_input;
        } file;
        const char *table;
        struct {
            const char *text; /* the SQL, or the path of the file that holds it */
            bool in_file;
        } query;
    };
};

/* A file of rows, a folder or a pattern, whatever its name. "-" is standard input. */
struct side_spec side_of_file(const char *path);
/* A table, a query or a .sql file. */
struct side_spec side_in_database(const char *url, const char *text);
/* Any of them, where a file of rows is known by its extension, and a folder or a pattern by a slash. */
struct side_spec side_parse(const char *url, const char *text);
/* True for a data file's name, a pattern, or a folder that exists. */
bool side_could_be_files(const char *path);

#endif
