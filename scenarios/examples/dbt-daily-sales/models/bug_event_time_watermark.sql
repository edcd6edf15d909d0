-- Reads only from the newest stored day on, so late orders and corrections to older ones are lost.
{{ config(materialized='incremental', unique_key='ordered_on', incremental_strategy='delete+insert') }}

select ordered_on, coupon, sum(total) as total, max(updated_at) as updated_at, now() as built_at
from {{ source('shop', 'orders') }}
{% if is_incremental() %}
where ordered_on >= (select coalesce(max(ordered_on), '-infinity') from {{ this }})
{% endif %}
group by ordered_on, coupon
