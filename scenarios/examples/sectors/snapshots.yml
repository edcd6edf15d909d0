# Real inserts, corrections and deletes: eight snapshots of the S&P 500 member list. They are not in this
# repository; put them in snapshots/. The list is from Wikipedia, packaged by Rufus Pollock and the Open
# Knowledge Foundation at github.com/datasets/s-and-p-500-companies (PDDL 1.0), and each file is named for
# the date of its version there.
name: eight snapshots of the S&P 500
steps:
  - seed: {}
  - load: {source: companies, file: snapshots/2023-05-22.csv}
  - run
  - load: {source: companies, file: snapshots/2023-10-18.csv}
  - run
  - load: {source: companies, file: snapshots/2024-04-06.csv}
  - run
  - load: {source: companies, file: snapshots/2024-09-26.csv}
  - run
  - load: {source: companies, file: snapshots/2024-12-19.csv}
  - run
  - load: {source: companies, file: snapshots/2025-07-12.csv}
  - run
  - load: {source: companies, file: snapshots/2026-04-20.csv}
  - run
  - load: {source: companies, file: snapshots/2026-08-08.csv}
  - run
