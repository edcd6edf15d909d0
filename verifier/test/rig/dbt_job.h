/* Running a side that is dbt's: by the warm runner where that can work, and otherwise by the plain program.
 */
#ifndef LOCKSTEP_RIG_DBT_JOB_H
#define LOCKSTEP_RIG_DBT_JOB_H

#include "common/os/private_folder.h"
#include "verifier/dbt/warm.h"
#include "verifier/test/rig/dbt_plan.h"

struct rig;

struct rig_dbt {
    struct private_folder folder;
    struct dbt_home homes[SIDES];
    struct dbt_plan plans[SIDES];
    struct dbt_runner runner;    /* for both sides */
    struct workspace *workspace; /* the runner's, which is never reset */
    const char *why_plain;       /* NULL if it is warm */
    bool wrote_files;            /* so it cannot be kept warm after all */
};

/* Both do nothing for a project without dbt. */
int rig_dbt_open(struct rig *rig, struct error *err);
/* It needs the tables of the setup. */
int rig_dbt_plan(struct rig *rig, struct error *err);
void rig_dbt_close(struct rig_dbt *dbt);

/* True if every program of the project is dbt, and warm. Such a job keeps nothing outside the sandbox. */
bool rig_is_warm(const struct rig *rig);
/* The snapshots that the rebuild is given a copy of, as SQL names them. */
struct strings rig_copied_snapshots(const struct rig *rig, struct arena *arena);

#endif
