-- dbt loads today and the two days before it afresh.
{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='started_at', batch_size='day',
          lookback=2, begin='2020-01-01') }}

select ride_id, bike_id, started_at, minutes from {{ source('fleet', 'rides') }}
