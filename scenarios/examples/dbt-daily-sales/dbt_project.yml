name: shop
version: "1.0"
config-version: 2
# Lockstep replaces the profile with one that knows only its sandbox.
profile: production
