name: rows are late by a day, a year, more than all the rest, and onto edges
hazard: late
steps:
  - run
  - late: {by: 1d}
  - run
  - late: {by: 1y}
  - run
  - late: {by: all}
  - run
  - late: {row: earliest, by: nothing}
  - run
  - late: {row: earliest, at: next}
  - run
  - late: {by: 2d, at: midnight}
  - run
  - late: {by: 3d, at: day_end}
  - run
  - late: {by: 6mo, at: night}
  - late: {by: 2d, at: evening}
  - run
  - insert: {at: month_start}
  - late: {by: limit}
  - run
  - insert: {at: today}
  - run
  - late: {by: limit}
  - run
  - late: {by: 1mo}
  - run
