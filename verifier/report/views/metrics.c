/* Shadow runs in Prometheus's text format. A figure that a run lacks has no sample, rather than 0. */
#include "verifier/report/views/shadow_report.h"

#include <inttypes.h>
#include <math.h>

struct family {
    const char *name, *label, *help;
    void (*add_samples)(struct buffer *out, const struct family *family,
                        const struct project_metrics *project);
    bool is_by_result; /* where a run has several */
};

static void add_label(struct buffer *out, const char *before, const char *value)
{
    buffer_printf(out, "%s=\"", before);
    for (const char *at = value; at && *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            buffer_add_char(out, '\\');
        buffer_add_char(out, (char)(*at == '\n' ? 'n' : *at));
    }
    buffer_add_char(out, '"');
}

/* Up to the value. `label_value` is for a family that has a label. */
static void start_sample(struct buffer *out, const struct family *family,
                         const struct project_metrics *project, const char *label_value)
{
    buffer_printf(out, "lockstep_shadow_%s", family->name);
    add_label(out, "{project", project->run->project);
    if (project->place)
        add_label(out, ",path", project->place);
    if (project->run->result)
        add_label(out, ",result", project->run->result);
    if (family->label) {
        buffer_add_char(out, ',');
        add_label(out, family->label, label_value);
    }
    buffer_add_text(out, "} ");
}

static void add_count(struct buffer *out, const struct family *family, const struct project_metrics *project,
                      struct named_count count)
{
    start_sample(out, family, project, count.name);
    buffer_printf(out, "%" PRId64 "\n", count.count);
}

static void add_verdict(struct buffer *out, const struct family *family,
                        const struct project_metrics *project)
{
    static const char *const verdicts[] = {"equal", "different", "inconclusive", "error", "fail"};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        add_count(out, family, project,
                  (struct named_count){verdicts[i], text_same(project->run->verdict, verdicts[i])});
}

static void add_keys(struct buffer *out, const struct family *family, const struct project_metrics *project)
{
    LIST_EACH (count, &project->run->comparison.keys)
        add_count(out, family, project, *count);
}

static void add_left_out(struct buffer *out, const struct family *family,
                         const struct project_metrics *project)
{
    LIST_EACH (count, &project->run->comparison.left_out)
        add_count(out, family, project, *count);
}

static void add_rows(struct buffer *out, const struct family *family, const struct project_metrics *project)
{
    LIST_EACH (count, &project->run->comparison.rows)
        add_count(out, family, project, *count);
}

static void add_lagging(struct buffer *out, const struct family *family,
                        const struct project_metrics *project)
{
    if (project->run->comparison.lagging != NOT_KNOWN)
        add_count(out, family, project, (struct named_count){.count = project->run->comparison.lagging});
}

static void add_duration(struct buffer *out, const struct family *family,
                         const struct project_metrics *project)
{
    if (isnan(project->run->seconds))
        return;
    start_sample(out, family, project, NULL);
    buffer_printf(out, "%.15g\n", project->run->seconds);
}

static void add_last_run(struct buffer *out, const struct family *family,
                         const struct project_metrics *project)
{
    int64_t at;
    if (instant_parse(project->run->at, &at))
        add_count(out, family, project, (struct named_count){.count = at / SECOND});
}

static void add_last_clean(struct buffer *out, const struct family *family,
                           const struct project_metrics *project)
{
    if (project->run->at)
        add_count(out, family, project,
                  (struct named_count){.count = MAX_OF(project->last_clean, 0) / SECOND});
}

static void add_result_verdict(struct buffer *out, const struct family *family,
                               const struct project_metrics *project)
{
    if (project->run->result)
        add_verdict(out, family, project);
}

static void add_oldest(struct buffer *out, const struct family *family, const struct project_metrics *project)
{
    const struct recorded_rotation *rotation = &project->run->comparison.rotation;
    int64_t at = 0;
    instant_parse(rotation->oldest, &at);
    if (rotation->is_rotated)
        add_count(out, family, project, (struct named_count){.count = at / SECOND});
}

static const struct family families[] = {
    {"verdict", "verdict", "1 for the verdict of the last run.", add_verdict},
    {"keys", "kind", "Keys that differ.", add_keys, true},
    {"left_out_keys", "reason", "Keys that differ and were left out.", add_left_out, true},
    {"lagging_keys", NULL, "Keys that healed in a recheck.", add_lagging, true},
    {"rows", "side", "Rows read.", add_rows, true},
    {"duration_seconds", NULL, "How long the last run took.", add_duration},
    {"last_run_timestamp_seconds", NULL, "When the last run started.", add_last_run},
    {"last_clean_timestamp_seconds", NULL, "When the last clean run started, or 0.", add_last_clean},
    {"result_verdict", "verdict", "1 for a result's verdict in the last run.", add_result_verdict, true},
    {"oldest_comparison_timestamp_seconds", NULL,
     "When the partition that has waited longest was compared, or 0.", add_oldest},
};

static void add_samples(struct buffer *out, const struct family *family, struct project_metrics project)
{
    const struct run_record *whole = project.run;
    if (!family->is_by_result || !whole->results.count) {
        family->add_samples(out, family, &project);
        return;
    }
    LIST_EACH (one, &whole->results) {
        project.run = *one;
        family->add_samples(out, family, &project);
    }
}

void metrics_write(const struct project_metrics *projects, size_t count, struct buffer *out)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        buffer_printf(out, "# HELP lockstep_shadow_%s %s\n# TYPE lockstep_shadow_%s gauge\n", family->name,
                      family->help, family->name);
        for (size_t i = 0; i < count; i++)
            add_samples(out, family, projects[i]);
    }
}
