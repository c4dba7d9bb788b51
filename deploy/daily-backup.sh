#!/bin/sh
# Keeps a backup of each day in the directory $1, for two weeks. It checks every hour, so a failed one is tried again.
set -eu
while :; do
    file="$1/daily-$(date +%F).tar.gz"
    if [ ! -e "$file" ] && goldboard backup "$file"; then
        find "$1" -name 'daily-*.tar.gz' -mtime +13 -delete
    fi
    sleep 3600
done
