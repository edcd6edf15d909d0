CREATE TABLE payments (
    change_id  INTEGER NOT NULL,
    weight     INTEGER NOT NULL,
    payment_id INTEGER NOT NULL,
    method     TEXT NOT NULL,
    paid_at    TIMESTAMP NOT NULL,
    cents      INTEGER NOT NULL
);
CREATE TABLE daily_takings (day DATE NOT NULL, method TEXT NOT NULL, payments INTEGER NOT NULL, cents INTEGER NOT NULL);
