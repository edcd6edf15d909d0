/* What a test has found wrong. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_FINDING_H
#define LOCKSTEP_TEST_CAMPAIGN_FINDING_H

#include "verifier/test/campaign/boundary.h"
#include "verifier/test/judge/diagnosis.h"

/* One shrunk history that goes wrong. */
struct symptom {
    const struct model *model;
    struct history history;
    struct verdict verdict;
    hazard_set hazards;
    struct boundary boundary;
    bool is_least; /* shrinking ran its course */
    struct diagnosis diagnosis;
    struct strings histories; /* by identity.h: it is gone once any of them passes */
};

/* The name of the first wrong result; NULL without `results`, or if the job failed. */
static inline const char *symptom_result(const struct symptom *symptom)
{
    const struct verdict *verdict = &symptom->verdict;
    return verdict_names_result(verdict)
               ? project_result(symptom->model->project, verdict->result)->result.name
               : NULL;
}

/* Symptoms that look like one bug. The first is told and saved. */
struct finding {
    LIST_FIELDS(struct symptom);
    hazard_set hazards;
    const struct acceptance *accepted; /* or NULL */
    const struct acceptance *expired;
    const char *scenario;
};

#endif
