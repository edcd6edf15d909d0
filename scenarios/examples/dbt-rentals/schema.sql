CREATE SCHEMA raw;
CREATE TABLE raw.bikes (bike_id bigint NOT NULL, model text, updated_at timestamp NOT NULL);
CREATE TABLE raw.rides (ride_id bigint NOT NULL, bike_id bigint NOT NULL, started_at timestamp NOT NULL, minutes integer);
