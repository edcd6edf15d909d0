# One procedure keeps a staging table, a dimension, a fact and two marts.
version: 1
name: warehouse
owner: finance-data
database: ${DATABASE_URL}
sandbox: postgres
setup: [schema.sql, procedures.sql]

incremental:
  run: job.sql
rebuild:
  run: rebuild.sql

results:
  stg_sales: {key: [sale_id], partition: sold_on, rebuild: rebuilt.stg_sales}
  dim_customer: {key: [customer_id], surrogate: customer_sk, rebuild: rebuilt.dim_customer}
  fact_sales:
    key: [day, customer_sk]
    through: {customer_sk: dim_customer}
    partition: day
    rebuild: rebuilt.fact_sales
  daily_revenue: {key: [day], partition: day, rebuild: rebuilt.daily_revenue}
  region_revenue: {key: [month, region], partition: month, rebuild: rebuilt.region_revenue}

sources:
  customers: {delivery: in_place, loaded_at: updated_at, never: [delete]}
  sale_events: {delivery: append, key: [sale_id], event_time: sold_on, batch: batch_id, loaded_at: loaded_at}
