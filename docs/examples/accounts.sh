sluice load --to sqlite:shop.db --table accounts --create --state accounts.state \
  --mode upsert --key id --newest-by seq --delete-if deleted \
  --columns 'seq bigint, id bigint, balance decimal(12,2)' \
  "SELECT id, name, balance, seq, op = 'D' AS deleted FROM 'feed'"
