name: a row is dated anew, earlier and later
hazard: move
steps:
  - run
  - move: {row: latest, by: 1d}
  - run
  - move: {row: latest, by: limit}
  - run
  - move: {row: edge, at: next}
  - run
  - move: {row: latest, by: 1mo}
  - run
  - move: {by: all}
  - run
  - move: {row: earliest, at: month_start}
  - run
  - move: {at: today}
  - run
  - move: {row: same, by: 1y}
  - run
