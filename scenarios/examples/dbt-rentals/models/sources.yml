version: 2
sources:
  - name: fleet
    database: landing # in a test, that is the sandbox
    schema: raw
    tables:
      - name: bikes
        columns:
          - {name: bike_id, data_type: bigint}
          - {name: model, data_type: text}
          - {name: updated_at, data_type: timestamp}
      - name: rides
        config: {event_time: started_at}
        columns:
          - {name: ride_id, data_type: bigint, data_tests: [unique, not_null]}
          - {name: bike_id, data_type: bigint, data_tests: [not_null]}
          - {name: started_at, data_type: timestamp}
          - {name: minutes, data_type: integer}
