#!/bin/sh
for file in ~/bmc/*/pid; do
	[ ! -e "$file" ] || kill "$(cat "$file")"
done
rm -rf ~/bmc
