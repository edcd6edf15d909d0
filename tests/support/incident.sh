# shellcheck shell=bash
# A live pipeline with many batches, and faults planted in its result.
# shellcheck source=tests/support/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

# next_random BOUND: sets `random`, the same on every machine.
next_random() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    random=$((state / 256 % $1))
}

# use_batches ENGINE ROWS_PER_BATCH REGIONS [BATCHES]: signed sales over four months. A tenth of the rows retract.
use_batches() {
    local rows=$(($2 * ${4:-1000}))
    use_engine "$1"
    live "CREATE TABLE sales (change_id int, batch_id int, weight int, region varchar(9), month varchar(7), cents int);
        CREATE TABLE revenue (region varchar(9), month varchar(7), cents bigint, sales bigint);"
    awk -v rows="$rows" -v each="$2" -v regions="$3" -v q="'" 'function random(bound) { state = state * 48271 % 2147483647; return state % bound }
        BEGIN { state = 1; for (i = 0; i < rows; i++) {
            back = i > each && i % 10 == 9; from = back ? i - each : i
            if (!back) row[i] = sprintf(q "r%d" q ", " q "2025-0%d" q ", %d", random(regions), 1 + random(4), 1 + random(9999))
            if (!(from in row)) from--
            printf "%s(%d, %d, %d, %s)%s\n", i % 500 ? "" : "INSERT INTO sales VALUES ", i + 1, i / each + 1, back ? -1 : 1, row[from],
                i % 500 == 499 || i == rows - 1 ? ";" : "," } }' | live
    lines rebuild.sql 'SELECT region, month, sum(weight * cents) AS cents, sum(weight) AS sales' \
        'FROM (SELECT DISTINCT change_id, weight, region, month, cents FROM sales) s GROUP BY 1, 2 HAVING sum(weight) <> 0'
    # shellcheck disable=SC2016
    lines lockstep.yml 'name: revenue' 'database: ${DATABASE_URL}' 'key: [region, month]' 'partition: month' \
        'incremental: {result: revenue}' 'rebuild: {result: rebuild.sql}' 'sources:' \
        '  sales: {delivery: signed, key: [change_id], weight: weight, change_id: change_id, batch: batch_id}'
}

# apply TIMES: fills the result as a job would that applied each row that many times, which is SQL.
apply() {
    live "DELETE FROM revenue; INSERT INTO revenue SELECT region, month, sum(weight * cents * ($1)), sum(weight * ($1))
        FROM sales GROUP BY 1, 2 HAVING sum(weight * ($1)) <> 0;"
}

# plant SEED ROWS_PER_BATCH: one to three faults. Sets `planted` to a JSON object of their causes by batch.
plant() {
    local state=$(($1 * 7919)) random faults batch times=1 causes=() half
    next_random 3 && next_random 3
    for ((faults = random + 1; faults; faults--)); do
        next_random 330
        batch=$((random * 3 + faults))
        half="batch_id = $batch AND change_id > $(((batch - 1) * $2 + $2 / 2))"
        next_random 5
        case $random in
        0 | 1) times+=" + CASE WHEN batch_id = $batch THEN 1 ELSE 0 END" causes+=("\"$batch\": \"applied-twice\"") ;;
        2 | 3) times+=" - CASE WHEN batch_id = $batch THEN 1 ELSE 0 END" causes+=("\"$batch\": \"never-applied\"") ;;
        4) times+=" - CASE WHEN $half THEN 1 ELSE 0 END" causes+=("\"$batch\": \"partly-applied\"") ;;
        esac
    done
    apply "$times"
    # shellcheck disable=SC2034  # for the caller
    planted="{$(IFS=, && echo "${causes[*]}")}"
}
