-- The unique key holds a nullable column, so a day's orders with no coupon are stored again and again.
{{ config(materialized='incremental', unique_key=['ordered_on', 'coupon'], incremental_strategy='merge') }}

select ordered_on, coupon, sum(total) as total, max(updated_at) as updated_at, now() as built_at
from {{ source('shop', 'orders') }}
{% if is_incremental() %}
where ordered_on in (select ordered_on from {{ source('shop', 'orders') }}
                     where updated_at > (select coalesce(max(updated_at), '-infinity') from {{ this }}))
{% endif %}
group by ordered_on, coupon
