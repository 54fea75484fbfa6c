#!/usr/bin/env bash
# Usage: released-home.sh BINARY POSTGRES_URL
# Makes internal/e2e/testdata/released again: a home folder as a release left it,
# which tests open and go on using, and the answers that the release gave from it.
# BINARY is that release. The URL names an empty database with wal_level=logical.
# It needs curl, psql and python3.
set -euo pipefail

binary=$(realpath "$1")
fixture=$(realpath "$(dirname "$0")/..")/internal/e2e/testdata/released
# Iceberg's metadata keeps the absolute path, so this one says nothing of the machine.
work=/tmp/lading-released
mkdir "$work"
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"
mkdir -p out/answers
export LADING_HOME=$work/home SOURCE_URL=$2

printf 'Id;Paid;Day\n1;1,50;31/01/2024\n2;20,00;02/01/2024\n' >jan.csv
"$binary" import jan.csv --table pay --rename Paid=amount

echo 'source: {url_env: SOURCE_URL}
exports: [{name: seen, table: t, mode: cdc}]' >capture.yaml
psql -q "$2" -c "CREATE TABLE t (id int PRIMARY KEY, note text); INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three')"
"$binary" sync -c capture.yaml
psql -q "$2" -c "DELETE FROM t WHERE id = 1; UPDATE t SET note = 'changed' WHERE id = 2"
"$binary" sync -c capture.yaml

"$binary" token create keeper --role admin >out/token
"$binary" serve --listen 127.0.0.1:0 --upload-lifetime 876000h >address &
server=$!
until [[ -s address ]]; do sleep 0.1; done
api=$(cut -d ' ' -f 4 address)/api/v1
call() { curl -sS --noproxy '*' -H "Authorization: Bearer $(cat out/token)" "$api/$1" "${@:2}"; }
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }
keep() { mkdir -p "out/answers/$(dirname "$1")" && call "$1" >"out/answers/$1.json"; }

# A job that completed with a note, one that failed, and a file that waits with its settings.
printf 'sku,price,day\nA1,1.50,01/02/2024\nB2,2.25,03/04/2024\n' >sent.csv
printf 'a,b\n1,2\n3,4,5\n6,7\n8,9\n' >bad.csv
printf 'When,Note\n03/04/2024,x\n' >dated.csv
completed=$(call 'files/upload?wait=60' -F file=@sent.csv -F table=sent -F name=Prices -F description=Weekly | field id)
failed=$(call 'files/upload?wait=60' -F file=@bad.csv -F table=bad | field jobId)
settings=(-F dateOrder=dmy -F 'columnMappings={"When": "day"}' -F excludeColumns=Note)
waiting=$(call files/upload -F file=@dated.csv "${settings[@]}" | field id)
for route in "jobs/$completed" "jobs/$failed" "files/$waiting" connections events tables/pay/history tables/seen; do
	keep "$route"
done

# A job that is under way when its server is killed: a lock on the catalog holds up its commit.
python3 -c 'import sqlite3, time
db = sqlite3.connect("home/catalog.db"); db.execute("BEGIN IMMEDIATE"); open("locked", "w"); time.sleep(60)' &
lock=$!
until [[ -e locked ]]; do sleep 0.1; done
unfinished=$(call 'files/upload?wait=0' -F file=@dated.csv -F table=late -F name=Late "${settings[@]}" | field id)
until [[ $(call "jobs/$unfinished" | field status) == RUNNING ]]; do sleep 0.1; done
kill -KILL "$server" "$lock"
wait || true
"$binary" token list # these two fold each database's write-ahead log into its file
"$binary" tables

rm -rf "$fixture" home/tmp
mv home out
mv out "$fixture"
