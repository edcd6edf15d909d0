#include "verifier/test/campaign/trial.h"

static enum step_fate offer_to_play(void *context, const struct step *step, struct receipt *receipt,
                                    struct error *err)
{
    return play_step(context, step, receipt, err);
}

int trial_play(const struct model *model, struct rig *rig, struct trial *trial, struct outcome *out,
               struct error *err)
{
    const struct script *script = trial->generation.script;
    struct play_setting setting = {model, rig, trial->options, script ? script->sending : SEND_ROWS};
    struct play *playing = play_start(&setting, out, err);
    if (!playing)
        return -1;
    struct receiver receiver = {play_world(playing), offer_to_play, playing};
    if (generate(&trial->generation, &receiver, &trial->notes, err) != 0 ||
        (trial->input && play_rebuild_input(playing, trial->input_arena, trial->input, err) != 0)) {
        play_abandon(playing);
        return -1;
    }
    return play_finish(playing, err);
}

int trial_complete_seeds(struct model *model, struct rig *rig, struct error *err)
{
    if (generate_seeds_are_complete(model))
        return 0;
    struct play_setting setting = {model, rig, {.limits.withheld = ONLY(NULL), .comparing = COMPARE_NEVER}};
    struct row_list *seeds = ARENA_ARRAY(rig->arena, struct row_list, model->count);
    struct outcome outcome;
    struct play *playing = play_start(&setting, &outcome, err);
    int status = -1;
    if (playing) {
        status = generate_seeds(&(struct receiver){play_world(playing), offer_to_play, playing}, rig->arena,
                                seeds, err);
        play_abandon(playing);
    }
    outcome_free(&outcome);
    for (size_t i = 0; status == 0 && i < model->count; i++) {
        model->sources[i].seed = seeds[i];
        model_place_in_time(model, &model->sources[i], rig->arena);
    }
    return status;
}
