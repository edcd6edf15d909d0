#include "verifier/test/rig/sightings.h"

int rig_install_probes(struct rig *rig, struct error *err)
{
    const struct rig_sql *sql = rig->options.sql;
    if (!sql || !sql->points)
        return 0;
    rig->probes.tally = probe_tally_new(rig->arena, sql->points->count);
    rig->probes.spare = ARENA_ARRAY(rig->arena, struct probe_reading, sql->points->count);
    rig->probes.of_overlaps = ARENA_ARRAY(rig->arena, struct probe_reading, sql->points->count);
    return rig->sandbox->ops->install_probes(rig->sandbox, rig->probes.tally, err);
}

static void clear(const struct rig_probes *probes, struct probe_reading *readings)
{
    memset(readings, 0, probes->tally->count * sizeof *readings);
}

static const struct probe_reading *take_readings(struct rig_probes *probes)
{
    clear(probes, probes->spare);
    probes->spare = probe_tally_swap(probes->tally, probes->spare);
    return probes->spare;
}

void rig_forget_sightings(struct rig *rig)
{
    if (!rig->probes.tally)
        return;
    take_readings(&rig->probes);
    clear(&rig->probes, rig->probes.of_overlaps);
}

void rig_take_sightings(struct rig *rig, size_t step, struct arena *arena, struct sightings *out)
{
    if (rig->probes.tally)
        sightings_add(out, rig->options.sql->points, take_readings(&rig->probes), step, arena);
}

void rig_switch_sightings(struct rig *rig)
{
    if (rig->probes.tally)
        rig->probes.of_overlaps = probe_tally_swap(rig->probes.tally, rig->probes.of_overlaps);
}

void rig_take_sightings_of_overlaps(struct rig *rig, struct arena *arena, struct sightings *out)
{
    if (rig->probes.tally)
        sightings_add(out, rig->options.sql->points, rig->probes.of_overlaps, 0, arena);
}

void rig_note_rows_written(struct rig *rig, enum side side, size_t statement, uint64_t rows)
{
    if (rig->probes.tally)
        probe_tally_note_count(rig->probes.tally, rig->options.sql->statement_points[side][statement],
                               (double)rows, 1);
}
