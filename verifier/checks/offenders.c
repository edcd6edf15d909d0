/* Rows to show for the checks that failed. They are a courtesy, so a query that fails here only shows none.
 */
#include "verifier/checks/compile.h"

#define CHECK_EXAMPLES ((size_t)3)
#define ROWS_A_ROUND ((size_t)100)
#define CHECKS_A_ROUND ((size_t)100)

struct failed_checks {
    LIST_FIELDS(const struct compiled *);
};

/* One query serves many checks: each row comes with a flag for each. False if it showed nothing. */
static bool fetch_examples(const struct subject *subject, const struct failed_checks *failed)
{
    struct arena *arena = subject->arena;
    struct strings flags = {0}, conditions = {0};
    struct rows rows;
    struct error ignored;
    bool any = false;
    LIST_EACH (check, failed) {
        LIST_ADD(arena, &flags,
                 arena_printf(arena, "CASE WHEN %s THEN 1 ELSE 0 END AS lockstep_%zu", (*check)->violation,
                              conditions.count));
        LIST_ADD(arena, &conditions, (*check)->violation);
    }
    if (subject_fetch(subject,
                      arena_printf(arena, "SELECT checked.*, %s FROM %s WHERE %s",
                                   strings_join(arena, &flags, ", "), subject->from,
                                   strings_join(arena, &conditions, " OR ")),
                      failed->count > 1 ? ROWS_A_ROUND : CHECK_EXAMPLES, &rows, &ignored) != 0)
        return false;
    for (size_t i = 0; i < failed->count; i++) {
        struct rows *examples = &failed->items[i]->result->examples;
        *examples = (struct rows){rows.columns, rows.width - failed->count};
        for (size_t row = 0; row < rows.count && examples->count < CHECK_EXAMPLES; row++)
            if (rows_integer(&rows, row, examples->width + i))
                LIST_ADD(arena, examples, rows.items[row]);
        any |= examples->count > 0;
    }
    return any;
}

size_t find_offenders(const struct subject *subject, const struct compiled *checks, size_t count)
{
    size_t queries = 0;
    struct error ignored;
    for (const struct compiled *check = checks; check < checks + count; check++) {
        if (check->result->status != CHECK_FAILED ||
            !(check->offenders || (check->violation && check->result->alone)))
            continue;
        queries++;
        if (!check->offenders)
            fetch_examples(subject,
                           &(struct failed_checks){.items = (const struct compiled *[]){check}, .count = 1});
        else if (subject_fetch(
                     subject,
                     arena_printf(subject->arena, "SELECT * FROM (%s\n) offenders", check->offenders),
                     CHECK_EXAMPLES, &check->result->examples, &ignored) != 0)
            check->result->examples.count = 0;
    }
    for (bool going = true; going;) {
        struct failed_checks failed = {0};
        for (const struct compiled *check = checks; check < checks + count && failed.count < CHECKS_A_ROUND;
             check++)
            if (check->result->status == CHECK_FAILED && check->violation && !check->result->alone &&
                !check->result->examples.count)
                LIST_ADD(subject->arena, &failed, check);
        queries += failed.count > 0;
        going = failed.count && fetch_examples(subject, &failed);
    }
    return queries;
}
