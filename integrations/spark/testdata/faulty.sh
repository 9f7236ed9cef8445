#!/bin/sh
# Stands in for the binary $real. It notes its arguments and plan in the folder $notes, and
# fails three tasks, once each. The test puts those variables after the first line.
echo "$@" >>"$notes/commands"
[ "$1" = plan ] || cat "${2#--plan=}" >>"$notes/commands"
once() { mkdir "$notes/$1" 2>/dev/null; }

if [ "$1" = partial ] && once lost-pieces; then
  "$real" "$@"
  exit 1
elif [ "$1" = merge ] && once killed; then # when it has committed some of its rows
  "$real" "$@" --rate=200 &
  until psql "$SLUICE_TO" -Atc 'SELECT 1 FROM sluice_progress WHERE loaded BETWEEN 1 AND 2000' | grep -q 1; do
    kill -0 $! || exit 1
  done
  kill -KILL $! && touch "$notes/killed/halfway"
  exit 1
elif [ "$1" = merge ] && once lost-reply; then # when it has committed all
  "$real" "$@"
  exit 1
fi
exec "$real" "$@"
