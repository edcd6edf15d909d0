/* Lines of a project file, each with a comment that says where it came from. A key includes its indent. */
#ifndef LOCKSTEP_INIT_LINES_H
#define LOCKSTEP_INIT_LINES_H

#include "verifier/project/project.h"

void add_value(struct buffer *out, const char *text);
/* It ends the line. */
void add_comment(struct buffer *out, const char *comment);
void add_line(struct buffer *out, const char *key, const char *value, const char *comment);
void add_list(struct buffer *out, const char *key, const struct strings *names, const char *comment);
/* Adds nothing if there are no pairs. */
void add_map(struct buffer *out, const char *key, const struct column_settings *pairs, const char *comment);
/* Of a source or a result. */
void add_heading(struct buffer *out, const char *name, const char *comment);

#endif
