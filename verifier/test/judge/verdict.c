#include "verifier/test/judge/verdict.h"

#define ASPECT_BITS 64

/* Numbers and quoted values differ from one history to the next, and the words around them do not. */
static uint64_t hash_words(const char *message)
{
    uint64_t hash = 0;
    char quote = 0;
    for (const char *c = message; *c; c++) {
        bool is_apostrophe = *c == '\'' && c > message && is_letter(c[-1]) && is_letter(c[1]);
        if (is_apostrophe)
            continue;
        if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else if (!quote && is_letter(*c))
            hash = 31 * hash + (uint64_t)*c;
    }
    return hash;
}

static uint64_t aspects_of(const struct diff_result *diff)
{
    uint64_t aspects = 0;
    for (enum diff_kind kind = 0; kind < KIND_CHANGED; kind++)
        if (diff->keys[kind])
            aspects |= (uint64_t)1 << kind;
    for (size_t i = 0; i < diff->column_count; i++)
        if (diff->columns[i].changed)
            aspects |= (uint64_t)1 << (KIND_CHANGED + i % (ASPECT_BITS - KIND_CHANGED));
    return aspects;
}

struct failure_mark verdict_mark(const struct verdict *verdict)
{
    if (verdict->cause == CAUSE_BOTH_COUNT_TWICE)
        return (struct failure_mark){CAUSE_BOTH_COUNT_TWICE, .result = verdict->result};
    if (verdict->diff)
        return (struct failure_mark){ANY_DIFFERENCE, aspects_of(verdict->diff), verdict->result};
    if (!verdict->error)
        return (struct failure_mark){ANY_DIFFERENCE};
    uint64_t hash = 0;
    for (const char *c = verdict->error->message; verdict->cause == CAUSE_CHECK_FAILS && *c; c++)
        hash = 31 * hash + (uint64_t)*c; /* its name is all there is, and is in quotes */
    return (struct failure_mark){verdict->cause, hash + hash_words(verdict->error->message), verdict->result};
}

bool failures_alike(struct failure_mark a, struct failure_mark b)
{
    if (a.cause != b.cause || a.result != b.result)
        return false;
    return a.cause == ANY_DIFFERENCE ? (a.aspects & b.aspects) != 0 : a.aspects == b.aspects;
}

void evidence_add(struct evidence *total, const struct evidence *more)
{
    total->comparisons += more->comparisons;
    total->moved_rebuild |= more->moved_rebuild;
    for (size_t i = 0; i < COUNT_OF(total->changed); i++)
        total->changed[i] |= more->changed[i];
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        total->covered[hazard] += more->covered[hazard];
}
