{% snapshot bike_history %}
{{ config(schema='history', unique_key='bike_id', strategy='timestamp', updated_at='updated_at') }}

select bike_id, model, updated_at from {{ source('fleet', 'bikes') }}

{% endsnapshot %}
