-- It counts a bike's versions, which only the snapshot's history can tell.
{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='bike_id', alias='usage') }}

select b.bike_id, t.cents_a_minute, b.updated_at,
       (select count(*) from {{ ref('bike_history') }} v where v.bike_id = b.bike_id) as versions,
       (select sum(minutes) from {{ ref('ride_facts') }} r where r.bike_id = b.bike_id) as minutes
from {{ ref('bike_history') }} b
left join {{ ref('tariffs') }} t on t.model = b.model
where b.dbt_valid_to is null
{% if is_incremental() and env_var('FAULT', '') == 'only_changed_bikes' %}
  and b.updated_at > (select coalesce(max(updated_at), '-infinity') from {{ this }})
{% endif %}
