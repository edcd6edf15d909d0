/* A template cut into text and tags, with the tags of each block linked. */
#ifndef LOCKSTEP_DBT_JINJA_TAGS_H
#define LOCKSTEP_DBT_JINJA_TAGS_H

#include "verifier/sql/script.h"
#include "verifier/sql/tokens.h"

enum jinja_tag_kind { TAG_TEXT, TAG_OUTPUT, TAG_STATEMENT, TAG_COMMENT };

struct jinja_tag {
    enum jinja_tag_kind kind;
    const char *text; /* between the delimiters */
    size_t size, line;
    bool trims_start, trims_end; /* of text, by a dash in the tag beside it */
    struct token_span tokens;
    size_t next; /* of a block's tag: the `elif`, `else` or end that follows; else 0 */
};

struct jinja_template {
    LIST_FIELDS(struct jinja_tag);
    struct sql_tokens tokens;
    struct sql_gap gap; /* if it has a reason, there are no tags */
};

/* The template points into the text. */
NEVER_NULL const struct jinja_template *jinja_parse(struct arena *arena, const char *text);
/* True for a statement that starts with one of the words. */
bool jinja_tag_is(const struct jinja_template *template, size_t index, const char *words);
/* The last tag of the block that starts there. */
size_t jinja_block_end(const struct jinja_template *template, size_t index);

#endif
