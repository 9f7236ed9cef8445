day=$1
sluice load --to sqlite:shop.db --table sales --mode replace --replace-where "day = '$day'" \
  --param "$day" "SELECT * FROM 'incoming' WHERE day = ?"
