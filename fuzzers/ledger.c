/* A list of records is imported, or refused with a message. Whatever the ledger took in can be judged, listed
 * and shown in every format. The projects are found from the repository's root. */
#include "verifier/ledger/ledger.h"
#include "common/os/clock.h"
#include "fuzzers/fuzzer.h"
#include "verifier/report/render.h"
#include "verifier/report/views/gate_page.h"
#include "verifier/report/views/ledger_report.h"

#define NOW (20244 * DAY) /* 2025-06-05, just after the seeds' last run */

/* Frees the report. */
static void show(struct report *report)
{
    struct buffer out = {0};
    for (enum report_format format = FORMAT_TEXT; format <= FORMAT_HTML; format++)
        report_render(report, format, false, &out);
    buffer_free(&out);
    report_free(report);
    *report = (struct report){0};
}

static void read_as(const char *path, struct ledger *ledger, struct arena *arena)
{
    struct project project;
    struct standing standing;
    struct run_history history;
    struct report report = {0};
    struct error err = {0};
    REQUIRE(project_load(path, USE_FINGERPRINT, arena, &project, &err) == 0);
    REQUIRE(standing_read(&project, ledger, NOW, arena, &standing, &err) == 0);
    REQUIRE(standing.gate.outcome != VERDICT_CLEAN || (standing.gate.test && standing.gate.clean_runs));
    report_of_gate(&report, arena, &standing.gate);
    show(&report);
    report_of_gate_page(&report, arena, &standing, NULL);
    show(&report);
    REQUIRE(history_read(ledger, (struct run_filter){project.name, .limit = 20}, arena, &history, &err) == 0);
    report_of_history(&report, arena, &history);
    show(&report);
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    json_t *records = json_loadb(data, size, JSON_ALLOW_NUL, NULL);
    struct ledger *ledger;
    struct error err = {0};
    if (!records)
        return;
    REQUIRE(ledger_open(fuzz_folder(arena), LEDGER_WRITE, &ledger, &err) == 0);
    REQUIRE(ledger_begin(ledger, &err) == 0);
    for (size_t i = 0; i < json_array_size(records); i++) {
        *err.message = '\0';
        REQUIRE(ledger_add(ledger, json_array_get(records, i), &err) >= 0 || *err.message);
    }
    bool has_several =
        text_same(json_string_value(json_object_get(json_array_get(records, 0), "project")), "several");
    read_as(has_several ? "tests/fixtures/shop/several.yml" : "tests/fixtures/shop/one.yml", ledger, arena);
    ledger_close(ledger);
    json_decref(records);
}
