CALL nightly();
