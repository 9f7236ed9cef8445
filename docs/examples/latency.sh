sluice load --to sqlite:web.db --table latency --create --state latency.state \
  --mode upsert --key hour,route --columns 'status int, ms text' \
  --max-rejects 100 --rejects bad-lines.jsonl -f latency.sql
