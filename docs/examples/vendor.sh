sluice query --state vendor.state -o vendor-lake --partition-by month --compression zstd \
  --skip 1 --skip-totals --date-order dmy --null n/a \
  --columns '"Order No." text, zip text' -f vendor.sql
