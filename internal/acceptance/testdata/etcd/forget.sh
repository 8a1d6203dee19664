id=$(entry | cut -d, -f1)
[ -z "$id" ] || retry cluster member remove "$id"
