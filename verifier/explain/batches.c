#include "verifier/explain/batches.h"

#include "common/os/interrupt.h"
#include "verifier/explain/inquiry.h"
#include "verifier/explain/source_rows.h"

#include <math.h>

/* A source that is joined to a large table would have that read again for each batch. */
#define PATIENCE_IN_COMPARISONS 50
#define LEAST_PATIENCE MINUTE

struct search {
    struct explanation *explanation;
    const struct wrong_keys *wrong;
    struct rebuilds rebuilds;
    size_t most_queries;
    struct contributions *by_source; /* in the order of the sources */
    struct batch_list batches;
    bool *adds_up;
    struct inquiry inquiry;
    double *without;          /* for each key and measure: the rebuild with the accused hidden */
    bool *is_rebuilt_without; /* for each key: the real rebuild gives it then */
};

static int split(void *context, struct batch *batch, struct error *err)
{
    struct search *search = context;
    const struct contributions *contributions = search->by_source;
    while (contributions->source != batch->source)
        contributions++;
    int status = search->explanation->rebuild_queries < search->most_queries
                     ? batch_split(contributions, batch, err)
                     : 0;
    batch->split = true;
    return status;
}

static bool is_ever_wrong(const struct wrong_keys *wrong, size_t measure)
{
    LIST_EACH (key, &wrong->keys)
        if (fabs((*key)->error[measure]) > (*key)->slack[measure])
            return true;
    return false;
}

/* Such a measure comes from another source, which this one is joined to. */
static bool is_untouched(const struct contributions *contributions, size_t measure)
{
    LIST_EACH (batch, &contributions->batches)
        LIST_EACH (term, &(*batch)->terms)
            if (fabs(term->amounts[measure]) > term->key->slack[measure])
                return false;
    return measure && (contributions->keeps_others || contributions->others_hidden) &&
           rebuilds_may_join(contributions->rebuilds);
}

/* False if no measure that is wrong adds up. */
static bool note_what_adds_up(struct search *search, const struct contributions *contributions)
{
    const struct wrong_keys *wrong = search->wrong;
    struct strings others = {0};
    bool any = false;
    for (size_t i = 0; i < wrong->measures.count; i++) {
        any |= contributions->adds_up[i] && is_ever_wrong(wrong, i);
        if (i && !contributions->adds_up[i] && is_ever_wrong(wrong, i) && !is_untouched(contributions, i))
            LIST_ADD(wrong->arena, &others, wrong->result->columns[wrong->measures.items[i]].name);
    }
    const char *names = others.count ? strings_join(wrong->arena, &others, ", ") : "what differs";
    if (!any)
        explanation_limit(
            search->explanation, contributions->source->live.spec->name,
            arena_printf(wrong->arena, "%s does not add up over batches, as a sum or a count does", names));
    else if (others.count)
        LIST_ADD(wrong->arena, &search->explanation->limits,
                 arena_printf(wrong->arena,
                              "%s does not add up over batches, so they are matched on the other columns.",
                              names));
    for (size_t i = 0; any && i < wrong->measures.count; i++)
        search->adds_up[i] &= contributions->adds_up[i] || is_untouched(contributions, i);
    return any;
}

/* Holds the inquiry afresh, over this source's batches and all earlier ones. */
static int take_in(struct search *search, size_t index, struct error *err)
{
    struct contributions *contributions = &search->by_source[index];
    if (contributions_measure(contributions, &search->rebuilds, search->rebuilds.sources.items[index],
                              search->most_queries, err) != 0)
        return -1;
    if (contributions->obstacle)
        explanation_limit(search->explanation, contributions->source->live.spec->name,
                          contributions->obstacle);
    if (contributions->obstacle || !note_what_adds_up(search, contributions))
        return 0;
    LIST_EACH (batch, &contributions->batches)
        LIST_ADD(search->wrong->arena, &search->batches, *batch);
    arena_free(&search->inquiry.arena);
    search->inquiry = (struct inquiry){search->wrong, .split = split, .context = search};
    inquiry_start(&search->inquiry, &search->batches, search->adds_up);
    return inquiry_hold(&search->inquiry, err);
}

static void add_without(struct search *search, const struct value *cells, const struct wrong_key *key)
{
    size_t width = search->wrong->measures.count;
    for (size_t i = 0; i < width; i++)
        search->without[key->index * width + i] += wrong_keys_amount(search->wrong, cells, i);
}

static void take_row_without(void *context, const struct value *slice, const struct value *cells,
                             const struct wrong_key *key, const struct buffer *spelled_key)
{
    struct search *search = context;
    (void)slice, (void)spelled_key;
    if (!key)
        return;
    search->is_rebuilt_without[key->index] = true;
    add_without(search, cells, key);
}

static void take_filtered_row(void *context, const struct value *slice, const struct value *cells,
                              const struct wrong_key *key, const struct buffer *spelled_key)
{
    struct search *search = context;
    (void)slice, (void)spelled_key;
    if (key && !search->is_rebuilt_without[key->index])
        add_without(search, cells, key);
}

static void hide_accused(const struct inquiry *inquiry, struct batched_source *source)
{
    struct arena *arena = source->live.arena;
    struct strings literals = {0};
    for (const struct suspect *suspect = inquiry->suspects;
         suspect < inquiry->suspects + inquiry->suspect_count; suspect++) {
        const struct batch *batch = suspect->batch;
        for (size_t i = 0; suspect->times && batch->source == source && i <= batch->copies.count; i++)
            LIST_ADD(arena, &literals,
                     live_source_literal(&source->live, source->column,
                                         (i ? batch->copies.items[i - 1] : batch)->label));
    }
    source->rows = literals.count
                       ? rows_where(source, arena_printf(arena, "%s IS NULL OR %s", source->quoted_column,
                                                         sql_not_in(arena, source->live.connection->dialect,
                                                                    source->quoted_column, &literals)))
                       : NULL;
}

/* True if the real rebuild loses, without the accused, just what they were found to add. A copy counts for
 * nothing: a rebuild that counts each leaves it open which of them is at fault. */
static bool is_confirmed(const struct search *search, const struct wrong_key *key)
{
    const struct lead *lead = &search->inquiry.leads[key->index];
    LIST_EACH (i, &search->inquiry.measures) {
        double expected = key->rebuilt[*i], size = 0;
        bool reached = false;
        LIST_EACH (reach, lead) {
            double amount = reach->suspect->times ? reach->term->amounts[*i] : 0;
            expected -= amount;
            size += fabs(amount);
            reached |= amount != 0;
        }
        if (reached && fabs(expected - search->without[key->index * search->wrong->measures.count + *i]) >
                           key->slack[*i] + 1e-13 * size)
            return false;
    }
    return true;
}

static const char *evidence_against(struct arena *arena, const struct suspect *suspect)
{
    if (suspect->partly)
        return suspect->times > 0 ? "the excess is exactly what part of this batch contributes"
                                  : "the shortfall is exactly what part of this batch contributes";
    if (suspect->times > 1)
        return arena_printf(arena, "the excess is exactly %d times what this batch contributes",
                            suspect->times);
    return suspect->times > 0 ? "the excess is exactly what this batch contributes"
                              : "the shortfall is exactly what this batch contributes";
}

static void name_suspect(struct search *search, const struct suspect *suspect)
{
    struct arena *arena = search->wrong->arena;
    const struct batch *batch = suspect->batch,
                       *original = batch->copies.count ? batch->copies.items[batch->copies.count - 1] : NULL;
    const char *source = batch->source->live.spec->name;
    struct key_list keys = {0};
    size_t own_keys = 0;
    LIST_EACH (key, &suspect->keys) {
        own_keys += !(*key)->is_inherited;
        if (!(*key)->is_inherited && is_confirmed(search, *key))
            LIST_ADD(arena, &keys, *key);
    }
    if (keys.count * 2 <= own_keys) {
        if (own_keys)
            explanation_limit(search->explanation, source,
                              original
                                  ? "two batches contribute the same, and either would fit"
                                  : "the rebuild does not add up over batches: without one, it loses more or "
                                    "less than that batch gives alone");
        return;
    }
    enum fault whole = suspect->times > 0 ? FAULT_APPLIED_TWICE : FAULT_NEVER_APPLIED;
    enum fault fault = suspect->partly ? FAULT_PARTLY_APPLIED : whole;
    struct diagnosis *diagnosis =
        explanation_add(search->explanation, fault, &keys, evidence_against(arena, suspect));
    diagnosis->source = source;
    diagnosis->batch = (original && suspect->times < 0 ? original : batch)->label;
    diagnosis->repeats = original && suspect->times > 0 ? original->label : NULL;
    diagnosis->excess = suspect->times > 0;
}

static bool lacks_a_key_to_confirm(const struct search *search)
{
    const struct inquiry *inquiry = &search->inquiry;
    for (size_t i = 0; i < inquiry->suspect_count; i++)
        LIST_EACH (key, &inquiry->suspects[i].keys)
            if (!search->is_rebuilt_without[(*key)->index] && !is_confirmed(search, *key))
                return true;
    return false;
}

/* Without the accused, a key may fall to the rebuild's HAVING. It is then looked up with that left off. */
static int rebuild_without_accused(struct search *search, struct error *err)
{
    struct rebuilds *rebuilds = &search->rebuilds;
    const char *unfiltered = search->by_source->query;
    if (rebuilds_run(rebuilds, rebuilds->query, NULL, take_row_without, search, err) != 0)
        return -1;
    if (text_same(unfiltered, rebuilds->query) || !lacks_a_key_to_confirm(search))
        return 0;
    struct error ignored; /* the HAVING may keep a division safe; those keys then stay unconfirmed */
    if (rebuilds_run(rebuilds, unfiltered, NULL, take_filtered_row, search, &ignored) == 0)
        return 0;
    return interrupt_check(err);
}

static int confirm(struct search *search, struct error *err)
{
    const struct inquiry *inquiry = &search->inquiry;
    const struct wrong_keys *wrong = search->wrong;
    bool any = false;
    if (inquiry->rivals.count && inquiry->open_count)
        explanation_limit(search->explanation, NULL, "several would fit equally well");
    LIST_EACH (source, &search->rebuilds.sources) {
        hide_accused(inquiry, *source);
        any |= (*source)->rows != NULL;
    }
    search->without = ARENA_ARRAY(wrong->arena, double, wrong->keys.count * wrong->measures.count);
    search->is_rebuilt_without = ARENA_ARRAY(wrong->arena, bool, wrong->keys.count);
    if (any && rebuild_without_accused(search, err) != 0)
        return -1;
    for (size_t i = 0; i < inquiry->suspect_count; i++)
        if (inquiry->suspects[i].times)
            name_suspect(search, &inquiry->suspects[i]);
    return 0;
}

static void name_stale_keys(struct search *search, const struct contributions *contributions)
{
    struct key_list keys = {0};
    LIST_EACH (key, &contributions->stale)
        if (!(*key)->explained)
            LIST_ADD(search->wrong->arena, &keys, *key);
    struct diagnosis *diagnosis = explanation_add(search->explanation, FAULT_STALE, &keys,
                                                  "the incremental row is that of an earlier batch");
    if (diagnosis)
        diagnosis->source = contributions->source->live.spec->name;
}

/* What earlier rounds have found takes only one more rebuild to confirm, which is worth running late for. */
static void confirm_after_timeout(struct search *search)
{
    struct error ignored; /* then no batch is named */
    if (interrupt_signalled() || !search->batches.count)
        return;
    interrupt_after(2 * search->explanation->comparison_took + SECOND);
    if (rebuilds_reconnect(&search->rebuilds, &ignored) == 0)
        confirm(search, &ignored);
    interrupt_after(-1); /* which has passed */
}

static int search_sources(struct search *search, struct error *err)
{
    struct rebuilds *rebuilds = &search->rebuilds;
    const struct wrong_keys *wrong = search->wrong;
    search->by_source = ARENA_ARRAY(wrong->arena, struct contributions, rebuilds->sources.count);
    search->adds_up =
        memset(ARENA_ARRAY(wrong->arena, bool, wrong->measures.count), true, wrong->measures.count);
    for (size_t i = 0; i < rebuilds->sources.count && (!search->batches.count || search->inquiry.open_count);
         i++) {
        rebuilds->connection->deadline =
            clock_elapsed() +
            MAX_OF(PATIENCE_IN_COMPARISONS * search->explanation->comparison_took, LEAST_PATIENCE);
        if (take_in(search, i, err) == 0)
            continue;
        if (interrupt_pending()) {
            confirm_after_timeout(search);
            return -1;
        }
        explanation_give_up(search->explanation, rebuilds->sources.items[i]->live.spec->name, err);
        if (rebuilds_reconnect(rebuilds, err) != 0)
            return -1;
    }
    rebuilds->connection->deadline = 0;
    if (confirm(search, err) != 0)
        return -1;
    for (size_t i = 0; i < rebuilds->sources.count; i++)
        name_stale_keys(search, &search->by_source[i]);
    return 0;
}

/* Where that can be done, what kept the rebuild from being taken apart no longer matters. */
static int match_rows(const struct rebuilds *rebuilds, size_t earlier_limits, struct error *err)
{
    struct explanation *explanation = rebuilds->explanation;
    LIST_EACH (spec, &rebuilds->project->sources) {
        struct sent_batches batches;
        int matched = batch_column_of(spec) ? source_rows_match(rebuilds, spec, &batches, err) : 0;
        if (matched < 0 && interrupt_pending())
            return -1;
        if (matched < 0) {
            explanation_give_up(explanation, spec->name, err);
            earlier_limits = explanation->limits.count;
        } else if (matched) {
            explanation->limits.count = earlier_limits;
            sent_batches_accuse(&batches, explanation);
        }
    }
    return 0;
}

int find_batches(struct explanation *explanation, const struct explain_options *options, struct sides *sides,
                 struct error *err)
{
    struct search search = {explanation, &explanation->wrong, .most_queries = options->most_queries};
    bool batched = false;
    for (size_t i = 0; options->project && i < options->project->sources.count; i++)
        batched |= options->project->sources.items[i].roles[ROLE_BATCH] ||
                   options->project->sources.items[i].roles[ROLE_LOADED_AT];
    if (options->project && !batched)
        explanation_limit(explanation, NULL, "no source has a batch or loaded_at role");
    else if (batched && explanation->wrong.sampled)
        explanation_limit(explanation, NULL, "that takes every wrong key. Raise --memory");
    if (!batched || explanation->wrong.sampled || !options->most_queries)
        return 0;
    if (interrupt_check(err) != 0)
        return -1;
    size_t earlier_limits = explanation->limits.count;
    int status = rebuilds_open(&search.rebuilds, options, sides, explanation, err);
    if (status == 0)
        status = search.rebuilds.sources.count ? search_sources(&search, err)
                                               : match_rows(&search.rebuilds, earlier_limits, err);
    rebuilds_close(&search.rebuilds);
    arena_free(&search.inquiry.arena);
    if (status == 0 || interrupt_pending())
        return status;
    explanation_give_up(explanation, NULL, err);
    return 0;
}
