#include "verifier/shadow/corrections.h"

/* Such a query finds the changed rows for itself, whatever it is given. */
static bool finds_its_own_rows(const struct source_spec *spec)
{
    return spec->affects && (text_mentions(spec->affects, ":as_of") || text_ends(spec->affects, ".sql"));
}

static bool trace_source(struct corrections *corrections, const struct tracer *tracer,
                         const struct source_spec *spec, const struct source_counts *before)
{
    struct traces traces = {0};
    struct tracer own = {tracer->project, tracer->result, tracer->arena, &traces,
                         .keeps_cells = tracer->project->where != NULL};
    struct live_source source = {0};
    struct fresh_rows fresh;
    struct error ignored; /* counting the source warns of it */
    bool is_traced =
        before && before->newest_stamp &&
        live_source_open(tracer->project, spec, INCREMENTAL, tracer->arena, &source, &ignored) == 0 &&
        traffic_find_corrections(&source, before->newest_stamp, &fresh) &&
        traces_add(&own, &source, fresh.condition, fresh.bound, &ignored) > 0;
    live_source_close(&source);
    if (is_traced)
        LIST_ADD(tracer->arena, corrections,
                 (struct source_trace){spec, traces.items[0],
                                       fresh.only_corrections && !finds_its_own_rows(spec)});
    return is_traced;
}

void corrections_trace(struct corrections *corrections, const struct tracer *tracer,
                       const struct run_record *before)
{
    if (corrections->is_traced)
        return;
    corrections->is_traced = true;
    LIST_EACH (spec, &tracer->project->sources)
        if (spec->delivery != DELIVERY_APPEND &&
            !trace_source(corrections, tracer, spec, record_source(before, spec->name)))
            corrections->is_partial = true;
}

void corrections_see_row(const struct corrections *corrections, const struct value *cells,
                         struct buffer *scratch)
{
    LIST_EACH (source, corrections) {
        struct trace_mark *mark =
            source->trace.values.count ? trace_find(&source->trace, cells, scratch) : NULL;
        if (mark)
            mark->is_compared = true;
    }
}

void corrections_leave_out(const struct corrections *corrections, const struct value *cells,
                           struct buffer *scratch)
{
    LIST_EACH (source, corrections) {
        struct trace_mark *mark = trace_find(&source->trace, cells, scratch);
        if (mark)
            mark->is_left_out = true;
    }
}

static int64_t agreed_in(const struct source_trace *source, const struct project *project,
                         const struct traffic *traffic)
{
    const int64_t *events = traffic->counts.events;
    int64_t traced = (int64_t)source->trace.values.count, compared = 0, agreed = 0;
    LIST_EACH (entry, &source->trace.values) {
        const struct trace_mark *mark = entry->value;
        bool is_compared = mark->is_compared || !project->where;
        compared += is_compared;
        agreed += is_compared && !mark->is_left_out;
    }
    if (traced && !compared)
        return 0;
    /* Without `affects` each row leads to one value, so the other rows account for no more than their number.
     */
    if (!source->only_corrections && agreed < traced)
        agreed = source->spec->affects ? 0 : agreed - events[EVENT_NEW] - events[EVENT_DELETE];
    return agreed > 0 ? agreed : NOT_KNOWN;
}

int64_t corrections_agreed(const struct corrections *corrections, const struct project *project,
                           const struct traffics *traffics)
{
    bool is_open = !corrections->is_traced || corrections->is_partial;
    int64_t total = 0, sources = 0;
    LIST_EACH (source, corrections) {
        LIST_EACH (traffic, traffics) {
            if (traffic->counts.name != source->spec->name || traffic->corrections <= 0)
                continue;
            int64_t agreed = agreed_in(source, project, traffic);
            is_open |= agreed == NOT_KNOWN;
            total += MAX_OF(agreed, 0);
            sources++;
        }
    }
    return total || (sources && !is_open) ? total : NOT_KNOWN;
}
