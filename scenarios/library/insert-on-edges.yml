name: new rows fall on the edges of days, months and years
hazard: insert
steps:
  - run
  - insert: {at: evening}
  - run
  - insert: {row: same, at: day_end}
  - insert: {row: same, at: midnight}
  - run
  - insert: {row: same, at: night}
  - run
  - insert: {row: same, at: month_end}
  - run
  - insert: {row: same, at: month_start}
  - run
  - insert: {at: half_year}
  - insert: {at: evening}
  - run
  - insert: {at: night}
  - run
  - insert: {at: year_end}
  - run
  - insert: {row: same, at: year_start}
  - run
  - insert: {at: today}
  - run
