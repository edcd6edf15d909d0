/* Whether the recorded evidence is enough to switch the rebuild off. */
#ifndef LOCKSTEP_LEDGER_GATE_H
#define LOCKSTEP_LEDGER_GATE_H

#include "verifier/ledger/ledger.h"

enum condition_status { CONDITION_MET, CONDITION_FAILED, CONDITION_MISSING };

struct condition {
    const char *name; /* for programs */
    const char *title;
    enum condition_status status;
    const char *finding; /* what the ledger shows */
    const char *remedy;  /* NULL if it is met */
    const char *result;  /* the first of several that falls short of it, or NULL */
};

enum exception_kind {
    EXCEPTION_RULED_OUT,
    EXCEPTION_BOUNDED,
    EXCEPTION_ACCEPTED,
    EXCEPTION_WAIVED,
    EXCEPTION_NOT_COVERED,
    EXCEPTION_UNVERIFIED,
    EXCEPTION_LEFT_OUT,
    EXCEPTION_INJECTED_CLOCK,
    EXCEPTION_NARROWED,
    EXCEPTION_NOT_TRIED,
    EXCEPTION_NOT_RECORDED,
    EXCEPTION_NOT_REACHED,
    EXCEPTION_NOT_WATCHED,
    EXCEPTION_UNCHANGED,
    EXCEPTION_KINDS,
};
extern const char *const exception_names[EXCEPTION_KINDS];

/* Something that an open gate does not vouch for. */
struct exception {
    enum exception_kind kind;
    const char *subject, *reason;
    const char *result; /* that it is about, and that the subject names; or NULL */
};

/* One of several. */
struct gate_result {
    const char *name;
    int64_t agreed_rows;      /* in the last whole run that counts, or NOT_KNOWN */
    enum run_verdict outcome; /* its own in the last shadow run; VERDICTS if that has none */
    bool is_met;              /* no condition names it as falling short */
};

/* Lives in the caller's arena. */
struct gate {
    const struct project *project;
    struct project_fingerprint fingerprint;
    enum run_verdict outcome;
    struct {
        LIST_FIELDS(struct condition);
    } conditions;
    struct {
        LIST_FIELDS(struct exception);
    } exceptions;
    struct strings warnings;
    const struct run_record *test; /* the one that decides, or NULL; it lives until the ledger is closed */
    struct runs shadow_runs;       /* all of them, the newest first */
    const struct run *row;         /* the whole clean runs that count, the newest first */
    size_t clean_runs;             /* how many those are */
    size_t rotated_runs; /* the first so many of `shadow_runs` are clean, rotated, and newer than the row */
    int64_t oldest_comparison; /* see coverage.h */
    struct {
        LIST_FIELDS(struct gate_result);
    } results;
    int64_t span;
};

int gate_judge(const struct project *project, struct ledger *ledger, int64_t now, struct arena *arena,
               struct gate *out, struct error *err);

#endif
