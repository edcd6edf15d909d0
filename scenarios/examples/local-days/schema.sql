CREATE TABLE rides (
    ride_id    bigint NOT NULL,
    station    text NOT NULL,
    started_at timestamptz NOT NULL,
    loaded_at  timestamptz NOT NULL
);
CREATE TABLE daily_rides (day date, station text, rides bigint NOT NULL, PRIMARY KEY (day, station));
CREATE TABLE progress (loaded_at timestamptz NOT NULL);
INSERT INTO progress VALUES ('-infinity');
