/* Small operations on a result. */
#include "verifier/diff/hints.h"

const char *const side_names[SIDES] = {"incremental", "rebuild"};
const char *const diff_kind_names[KINDS] = {"missing", "extra", "duplicated", "changed", "tolerated"};

size_t diff_find_column(const struct diff_result *result, const char *name)
{
    for (int exactly = 1; name && exactly >= 0; exactly--)
        for (size_t i = 0; i < result->column_count; i++)
            if (exactly ? text_same(result->columns[i].name, name)
                        : text_same_name(result->columns[i].name, name))
                return i;
    return NOT_FOUND;
}

int diff_require_column(const struct diff_result *result, const char *role, const char *name, size_t *out,
                        struct error *err)
{
    if ((*out = diff_find_column(result, name)) != NOT_FOUND)
        return 0;
    struct arena arena = {0};
    struct strings names = {0};
    for (size_t i = 0; i < result->column_count; i++)
        LIST_ADD(&arena, &names, result->columns[i].name);
    error_set(err, NULL, "%s names %s, which is not among the columns compared", role, name);
    error_hint(err, "Name one of %s.", strings_join(&arena, &names, ", "));
    arena_free(&arena);
    return -1;
}

void diff_spell_key(const struct diff_result *result, const struct value *cells, struct buffer *out)
{
    out->size = 0;
    for (size_t i = 0; i < result->key_count; i++)
        value_order_key(&cells[i], out);
}

/* One that tells how a file was read ends by quoting from it. Such a warning is the arena's, so it can be
 * cut. */
static void cut_quotation(const char *warning)
{
    char *quotation = strstr(warning, ", such as \"");
    if (!quotation)
        quotation = strstr(warning, ": \"");
    if (quotation)
        *quotation = '\0';
}

void diff_withhold_values(struct diff_result *result)
{
    size_t hints = 0, warnings = 0;
    result->values_withheld = true;
    result->differences.count = result->partitions.count = 0;
    for (size_t i = 0; i < result->column_count; i++)
        result->columns[i].net = NULL;
    LIST_EACH (hint, &result->hints)
        if (text_starts(*hint, HINT_OF_INFERENCE) || text_starts(*hint, HINT_OF_RENUMBERING))
            result->hints.items[hints++] = *hint;
    result->hints.count = hints;
    LIST_EACH (warning, &result->warnings) {
        cut_quotation(*warning);
        if (!strchr(*warning, '"'))
            result->warnings.items[warnings++] = *warning;
    }
    result->warnings.count = warnings;
}
