name: rentals
version: "1.0"
config-version: 2
profile: production
