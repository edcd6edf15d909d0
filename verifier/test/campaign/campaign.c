/* Taking in outcomes: their evidence, and their failures. */
#include "verifier/test/campaign/campaign.h"

#include "verifier/sql/tables.h"

#define MOST_FILES_NAMED 50

void campaign_show_progress(const struct campaign *campaign, const char *phase, size_t done, size_t total)
{
    const struct test_options *options = campaign->options;
    if (options->on_progress)
        options->on_progress(options->context, phase, total ? (double)done / (double)total : -1,
                             campaign->result->comparisons);
}

void campaign_doubt(struct campaign *campaign, const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    strings_add_once(campaign->arena, &campaign->result->doubts, arena_take(campaign->arena, &text));
}

void campaign_doubt_table(struct campaign *campaign, const char *table)
{
    campaign_doubt(
        campaign,
        "The rebuild reads %s, which only the job fills, so a fault there would go unseen. Have the "
        "rebuild work it out from the sources, or list it under rebuild.trusts.",
        sql_plain_name(campaign->arena, campaign->stage.model->dialect, table));
}

int campaign_take_in(struct campaign *campaign, struct outcome *outcome)
{
    struct test_result *result = campaign->result;
    if (campaign->first_failure && outcome->verdict.ending == ENDING_FAILURE) {
        *campaign->first_failure = *outcome;
        *outcome = (struct outcome){0};
        campaign->is_settled = true;
        return 0;
    }
    result->comparisons += outcome->evidence.comparisons;
    result->catch_up_runs = MAX_OF(result->catch_up_runs, outcome->catch_up_runs);
    coverage_add(&campaign->coverage, outcome, campaign->arena);
    strings_add_copies(campaign->arena, &result->changed_files, &outcome->changed_files);
    result->changed_files.count = MIN_OF(result->changed_files.count, MOST_FILES_NAMED);
    if (outcome->verdict.ending == ENDING_NO_REBUILD && !campaign->rebuild_has_failed) {
        campaign->rebuild_has_failed = true;
        campaign_doubt(
            campaign,
            "The rebuild itself fails on input that the sources accept, so there was nothing to compare "
            "with: %s. Mend it, or rule that input out with a constraint in the setup.",
            outcome->verdict.error->message);
    }
    if (campaign->options->strength && !outcome->verdict.ending)
        LIST_ADD(campaign->arena, &campaign->passed, history_copy(campaign->arena, &outcome->played));
    int status = outcome->verdict.ending == ENDING_FAILURE ? campaign_record_failure(campaign, outcome) : 0;
    outcome_free(outcome);
    return status;
}
