CREATE TABLE awards (
    award_id  bigint NOT NULL,
    member    text NOT NULL,
    points    integer NOT NULL,
    loaded_at timestamptz NOT NULL
);
CREATE TABLE points_by_member (member text PRIMARY KEY, points bigint NOT NULL);
CREATE TABLE applied (award_id bigint PRIMARY KEY, loaded_at timestamptz NOT NULL);
