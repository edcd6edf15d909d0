/* The course of a test: its stage, its histories, and its verdict. */
#include "common/base/memory.h"
#include "common/base/text.h"
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/campaign/findings.h"
#include "verifier/test/campaign/identity.h"
#include "verifier/test/campaign/safe_distance.h"
#include "verifier/test/campaign/trial.h"

#define CHECK_ITS_SOURCES "Check that it reads these sources, and that their seeds pass its filters."

struct scripts {
    LIST_FIELDS(struct script);
    struct strings identities;
};

static int load_scenarios(struct campaign *campaign, struct scripts *out)
{
    const char *date_parameter = campaign->result->project->jobs[INCREMENTAL].date_parameter;
    LIST_EACH (path, &campaign->options->scenarios) {
        const struct node *root;
        struct script script;
        if (node_load(campaign->arena, *path, &root, campaign->err) != 0 ||
            script_parse(root, date_parameter, campaign->arena, &script, campaign->err) != 0)
            return -1;
        LIST_ADD(campaign->arena, out, script);
        LIST_ADD(campaign->arena, &out->identities, identity_of_scenario(campaign->arena, root));
    }
    return 0;
}

static void add_sql(const struct script_steps *steps, struct buffer *out)
{
    LIST_EACH (step, steps) {
        if (step->action == ACTION_SQL)
            buffer_printf(out, "%s\n", step->text);
        add_sql(&step->body, out);
    }
}

/* A scenario is played on the day that it was recorded, so it means the same ever after. */
static int64_t start_of(const struct campaign *campaign, const struct script *script)
{
    int64_t midnight;
    if (!script || !script->recorded || !instant_parse(script->recorded, &midnight))
        return campaign->options->now;
    return midnight + DAY / 2 - clock_zone_offset(campaign->result->project->timezone, midnight);
}

static void note_dbt(struct campaign *campaign)
{
    struct test_result *result = campaign->result;
    struct arena *arena = campaign->arena;
    const struct rig *rig = &campaign->stage.rig;
    const struct dbt_spec *job = &rig->project->jobs[INCREMENTAL].dbt;
    result->dbt.is_used = rig->dbt.folder.path;
    result->dbt.is_warm = !rig->dbt.why_plain;
    result->dbt.copied_snapshots = rig_copied_snapshots(rig, arena);
    if (rig->dbt.why_plain)
        strings_add_once(arena, &result->warnings,
                         arena_printf(arena, "dbt is started afresh for each run, which is slow, since %s",
                                      rig->dbt.why_plain));
    if (job->why_no_graph)
        strings_add_once(arena, &result->warnings,
                         arena_printf(arena, "only dbt's models are built, since it gave no manifest: %s",
                                      job->why_no_graph));
    LIST_EACH (node, &rig->dbt.plans[INCREMENTAL].built)
        if (rig->project->results.count && dbt_is_kept(*node) &&
            !project_find_result(rig->project, (*node)->label))
            strings_add_once(arena, &result->warnings,
                             arena_printf(arena, "%s is built, but not compared: it is not among the results",
                                          (*node)->label));
}

static const char *sandbox_of(const struct project *project, const struct test_options *options)
{
    return options->sandbox ? options->sandbox : project->sandbox;
}

static int open_stage(struct campaign *campaign, const struct scripts *scripts, int64_t start)
{
    const struct project *project = campaign->result->project;
    struct test_result *result = campaign->result;
    struct stage *stage = &campaign->stage;
    struct buffer sql = {0};
    LIST_EACH (script, scripts)
        add_sql(&script->steps, &sql);
    struct stage_options options = {{sandbox_of(project, campaign->options), CLOCK_OWN_IF_POSSIBLE, start},
                                    result->quick ? DEPTH_QUICK : DEPTH_FULL,
                                    arena_take(campaign->arena, &sql)};
    stage_close(stage);
    if (stage_open(project, &options, campaign->arena, stage, campaign->err) != 0)
        return -1;
    if (!result->engine) {
        result->project = stage->model->project; /* its results are in their final order */
        result->engine = arena_text(campaign->arena, stage->rig.sandbox->engine);
        result->first_day = stage->model->today;
        result->has_own_clock = stage->rig.clock.movable != NULL;
    }
    note_dbt(campaign);
    strings_add_copies(campaign->arena, &result->warnings, &stage->model->warnings);
    strings_add_copies(campaign->arena, &result->unverified, &project->jobs[REBUILD].trusts);
    LIST_EACH (table, &stage->untrusted)
        campaign_doubt_table(campaign, *table);
    return 0;
}

/* A change may be sent without an error, and still not arrive. */
static void doubt_what_never_happened(struct campaign *campaign, const struct script *script,
                                      const struct outcome *outcome)
{
    hazard_set named = script_named_hazards(&script->steps);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, named) && outcome->obstacles[hazard] && !outcome->evidence.covered[hazard])
            campaign_doubt(campaign, "%s: %s did not happen: %s.", script->path, hazard_names[hazard],
                           outcome->obstacles[hazard]);
}

static int play_scenario(struct campaign *campaign, const struct script *script, const char *identity)
{
    size_t doubts_before = campaign->result->doubts.count;
    campaign->playing = identity_with_seed(campaign->arena, identity, campaign->result);
    struct stage *stage = &campaign->stage;
    struct outcome outcome;
    campaign->opted_in |= script_named_hazards(&script->steps);
    campaign->result->scripts++;
    struct trial trial = {{script, campaign->options->seed},
                          {.limits.opted_in = campaign->opted_in, .proves_edits = true}};
    int status = trial_play(stage->model, &stage->rig, &trial, &outcome, campaign->err);
    if (status == 0 &&
        (outcome.verdict.ending == ENDING_ABANDONED || outcome.verdict.ending == ENDING_NO_REBUILD)) {
        *campaign->err = *outcome.verdict.error;
        status = FAIL_IN(campaign->err, "%s cannot be played to its end", script->path);
    }
    if (status != 0) {
        outcome_free(&outcome);
        return -1;
    }
    strings_add_copies(campaign->arena, &campaign->result->warnings, &trial.notes.warnings);
    strings_add_copies(campaign->arena, &campaign->result->warnings, &trial.notes.unmade);
    LIST_EACH (sentence, &trial.notes.unmade)
        campaign_doubt(campaign, "%s.", *sentence);
    if (!script->is_saved && !outcome.verdict.ending && !trial.notes.unmade.count)
        doubt_what_never_happened(campaign, script, &outcome);
    if (!outcome.evidence.comparisons && !outcome.verdict.ending)
        campaign_doubt(campaign, "%s never came to a comparison.", script->path);
    if (!outcome.verdict.ending && !trial.notes.unmade.count && outcome.evidence.comparisons &&
        campaign->result->doubts.count == doubts_before) {
        LIST_ADD(campaign->arena, &campaign->result->passed, identity);
        LIST_ADD(campaign->arena, &campaign->result->passed, campaign->playing);
    }
    return campaign_take_in(campaign, &outcome);
}

static int play_scenarios(struct campaign *campaign, const struct scripts *scripts)
{
    LIST_EACH (script, scripts) {
        const struct rig_clock *clock = &campaign->stage.rig.clock;
        int64_t start = start_of(campaign, script);
        if (campaign_is_out_of_time(campaign)) {
            LIST_ADD(campaign->arena, &campaign->result->left_out, script->path);
            campaign_doubt(campaign, "--budget ran out before every scenario was played.");
            continue;
        }
        bool is_another_day =
            clock->movable && rig_clock_day_of(clock, start) != campaign->stage.model->today;
        if ((is_another_day && open_stage(campaign, scripts, start) != 0) ||
            play_scenario(campaign, script, scripts->identities.items[script - scripts->items]) != 0)
            return -1;
    }
    return 0;
}

static bool only_replays_findings(const struct scripts *scripts)
{
    LIST_EACH (script, scripts)
        if (!script->is_saved)
            return false;
    return scripts->count > 0;
}

static int play_library(struct campaign *campaign)
{
    bool wrong_on_seed = campaign->stage.baseline.verdict.ending == ENDING_FAILURE;
    campaign->playing = identity_of_plan(campaign->arena, campaign->options, campaign->result);
    if (campaign_take_in(campaign, &campaign->stage.baseline) != 0)
        return -1;
    if (wrong_on_seed && !campaign->known.accepted) /* every history would fail as that did */
        campaign->is_settled = true;
    return campaign_search(campaign);
}

/* One among several may be a fixed table, such as a calendar. */
static void doubt_what_never_changed(struct campaign *campaign)
{
    const struct model *model = campaign->stage.model;
    size_t count = project_result_count(model->project);
    struct strings empty = {0}, *unchanged = &campaign->result->unchanged;
    for (size_t i = 0; i < count; i++) {
        const char *name = project_result(model->project, i)->result.name;
        if (evidence_shows_change(&campaign->coverage.total, i))
            continue;
        LIST_ADD(campaign->arena, unchanged, name);
        if (!model->shapes[i].seed_rows)
            LIST_ADD(campaign->arena, &empty, name);
    }
    if (unchanged->count == count) {
        campaign_doubt(campaign, "Nothing that was sent changed the rebuild, so agreeing with it shows "
                                 "nothing. " CHECK_ITS_SOURCES);
        *unchanged = (struct strings){0};
        return;
    }
    LIST_EACH (name, &empty)
        campaign_doubt(
            campaign,
            "The rebuild of %s never had a row, so agreeing with it shows nothing. " CHECK_ITS_SOURCES,
            *name);
}

/* A scenario need not change the rebuild, but two results that are always empty agree whatever the job does.
 */
static void doubt_scenarios_without_rows(struct campaign *campaign)
{
    const struct model *model = campaign->stage.model;
    for (size_t i = 0; i < project_result_count(model->project); i++)
        if (model->shapes[i].seed_rows || evidence_shows_change(&campaign->coverage.total, i))
            return;
    campaign_doubt(campaign,
                   "The rebuild never had a row, so agreeing with it shows nothing. " CHECK_ITS_SOURCES);
}

static int conclude(struct campaign *campaign, const struct scripts *scripts)
{
    struct test_result *result = campaign->result;
    bool failed = false;
    coverage_sum_up(&campaign->coverage, campaign->stage.model, campaign->opted_in, result, campaign->arena);
    watching_sum_up(campaign, &result->reach);
    LIST_EACH (finding, &result->findings)
        failed |= !finding->accepted;
    bool seems_to_pass = !failed && !result->doubts.count;
    if (seems_to_pass && !result->named_scenarios)
        doubt_what_never_changed(campaign);
    else if (seems_to_pass && !only_replays_findings(scripts)) /* a shrunk history may need no row */
        doubt_scenarios_without_rows(campaign);
    if (failed)
        result->verdict = TEST_FAIL;
    else
        result->verdict = result->doubts.count ? TEST_INCONCLUSIVE : TEST_PASS;
    bool is_plan_whole = !result->named_scenarios && !result->left_out.count;
    if (is_plan_whole && result->verdict == TEST_PASS && !result->findings.count)
        LIST_ADD(campaign->arena, &result->passed, campaign->playing);
    return findings_save(result, campaign->options->state, campaign->arena, campaign->err);
}

bool test_is_quick_by_default(const struct project *project, const struct test_options *options)
{
    const char *sandbox = sandbox_of(project, options);
    bool is_in_warehouse = project->sandbox_schema && sandbox &&
                           (text_starts(sandbox, "trino:") || text_starts(sandbox, "odbc:"));
    return project->jobs[INCREMENTAL].dbt.select || is_in_warehouse;
}

int test_run(const struct project *project, const struct test_options *options, struct arena *arena,
             struct test_result *out, struct error *err)
{
    struct campaign campaign = {options, out, arena, err,
                                options->budget ? clock_elapsed() + options->budget : 0};
    struct scripts scripts = {0};
    *out = (struct test_result){
        .project = project,
        .seed = options->seed,
        .named_scenarios = options->scenarios.count > 0,
        .quick = options->depth == DEPTH_QUICK ||
                 (options->depth == DEPTH_BY_COST && test_is_quick_by_default(project, options))};
    if (load_scenarios(&campaign, &scripts) != 0)
        return -1;
    memory_keep_freed();
    int status = open_stage(&campaign, &scripts, start_of(&campaign, scripts.items));
    if (status == 0)
        status = scripts.count ? play_scenarios(&campaign, &scripts) : play_library(&campaign);
    /* A replay asks only whether a finding still stands, and should not cost a whole search. */
    if (only_replays_findings(&scripts))
        safe_distances_drop(out);
    if (status == 0)
        status = safe_distances_confirm(&campaign);
    if (status == 0)
        status = conclude(&campaign, &scripts);
    if (status == 0 && options->strength)
        status = campaign_measure_strength(&campaign);
    if (status == 0)
        out->statements = campaign.stage.rig.sandbox->statements;
    stage_close(&campaign.stage);
    return status;
}
