#include "verifier/cli/recording.h"

#include "common/os/file.h"
#include "verifier/cli/project_options.h"
#include "verifier/report/record/record.h"

const struct option_group recording_options = {
    "Recording",
    (const struct option[]){
        {"record", 0, "FILE", "also write the run as JSON, for `history import`; DIR/ gets a file for each"},
        {0},
    }};

int recording_open(const struct invocation *invocation, const struct project *project, const char *kind,
                   struct recording *out, struct error *err)
{
    *out = (struct recording){0};
    if (option_check_output(invocation, "record", err) != 0 ||
        run_stamp(project, kind, invocation->arena, &out->stamp, err) != 0)
        return -1;
    return ledger_open(project_state_folder(invocation, project), LEDGER_WRITE, &out->ledger, err);
}

void recording_take(struct recording *recording, struct report *report)
{
    report_stamp(report, &recording->stamp);
    recording->record = record_of_report(report);
}

static bool names_folder(const char *path)
{
    return text_ends(path, "/") || path_is_folder(path);
}

int recording_refuse_one_file(const struct invocation *invocation, struct error *err)
{
    const char *path = option_text(invocation, "record");
    if (path && !names_folder(path))
        return FAIL(err, "Name a folder, with a / at its end.",
                    "--record FILE holds one run, and there would be more");
    return 0;
}

int recording_export(const struct invocation *invocation, const struct recording *recording,
                     struct error *err)
{
    const char *path = option_text(invocation, "record");
    struct buffer text = {0};
    if (!path)
        return 0;
    if (names_folder(path)) {
        if (folder_make(path, err) != 0)
            return -1;
        path = path_join(invocation->arena, path,
                         arena_printf(invocation->arena, "%s.json", recording->stamp.id));
    }
    report_render(&(struct report){.json = recording->record}, FORMAT_JSON, false, &text);
    int status = file_write(path, text.data, text.size, err);
    buffer_free(&text);
    return status;
}

int recording_save(const struct invocation *invocation, const struct recording *recording, struct error *err)
{
    if (ledger_add(recording->ledger, recording->record, err) < 0)
        return -1;
    return recording_export(invocation, recording, err);
}

void recording_close(struct recording *recording)
{
    ledger_close(recording->ledger);
    json_decref(recording->record);
    *recording = (struct recording){0};
}
