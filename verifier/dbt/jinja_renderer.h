/* What the files that render a template share. */
#ifndef LOCKSTEP_DBT_JINJA_RENDERER_H
#define LOCKSTEP_DBT_JINJA_RENDERER_H

#include "verifier/dbt/jinja.h"

/* The model, or one call of a macro. */
struct jinja_frame {
    const struct jinja_template *template;
    const char *package; /* of the macro, or NULL */
    struct jinja_items variables;
    struct buffer *out;
    bool has_returned;
    struct jinja_value returned;
};

struct renderer {
    struct arena *arena;
    const struct jinja_request *request;
    struct jinja_result result;
    struct jinja_frame *frame;
    struct buffer sql;
    struct map macros;           /* the model's own, and those that come with dbt */
    struct jinja_items fetched;  /* by the name of a `statement` block */
    size_t line;                 /* in the model */
    size_t work, depth;          /* so that no template runs for ever */
    size_t incremental_checks;   /* calls of is_incremental() so far */
    size_t incremental_branches; /* that are open */
};

/* jinja.c */
void renderer_give_up(struct renderer *renderer, const char *reason);
/* Counts work, roughly in bytes. False once rendering has stopped. */
bool renderer_spend(struct renderer *renderer, size_t work);
/* Guards a recursion. After each success, lower the depth again. */
bool renderer_enter(struct renderer *renderer);
struct jinja_value renderer_opaque(struct renderer *renderer, const char *written, bool is_macro);
NEVER_NULL const char *renderer_print(struct renderer *renderer, struct jinja_value value);
/* Renders the tags in a setting's text, as dbt does for what it reads from YAML. */
struct jinja_value renderer_expand(struct renderer *renderer, struct jinja_value value);

/* jinja_statements.c */
void render_tags(struct renderer *renderer, size_t first, size_t end);
/* Renders some tags in a frame of their own. Gives what they return, or else their text. */
struct jinja_value render_frame(struct renderer *renderer, struct jinja_frame frame, size_t first,
                                size_t end);
struct jinja_value render_macro(struct renderer *renderer, const struct jinja_macro *macro,
                                const char *package, const struct jinja_items *arguments);

/* jinja_expressions.c. Spans are of the frame's template. */
struct jinja_value evaluate(struct renderer *renderer, struct token_span span);
bool evaluate_condition(struct renderer *renderer, struct token_span span);
struct jinja_items evaluate_arguments(struct renderer *renderer, struct token_span span);

/* jinja_operations.c. What these cannot work out is opaque. */
struct jinja_value jinja_calculate(struct renderer *renderer, struct jinja_value left, struct sql_token sign,
                                   struct jinja_value right);
struct jinja_value jinja_member(struct renderer *renderer, struct jinja_value owner, struct jinja_value key);
/* A filter or a method. */
struct jinja_value jinja_apply(struct renderer *renderer, struct jinja_value subject, const char *name,
                               const struct jinja_items *arguments);
/* Stands for what is made from `from` in a way that cannot be followed. */
struct jinja_value jinja_derived(struct renderer *renderer, struct jinja_value from, const char *how);

/* jinja_context.c. A name may have dots. */
extern const char jinja_common_macros[];
struct jinja_value jinja_global(struct renderer *renderer, const char *name);
struct jinja_value jinja_call(struct renderer *renderer, const char *name,
                              const struct jinja_items *arguments);
struct jinja_value jinja_fetch(struct renderer *renderer, const char *query);

#endif
