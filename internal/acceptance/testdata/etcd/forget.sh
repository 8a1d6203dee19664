forget() {
	list=$(cluster member list) || return
	id=$(echo "$list" | grep -F "$peer_url" | cut -d, -f1)
	[ -z "$id" ] || cluster member remove "$id"
}

retry forget
