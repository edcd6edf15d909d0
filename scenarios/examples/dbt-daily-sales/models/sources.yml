version: 2
sources:
  - name: shop
    schema: raw
    tables:
      - name: orders
