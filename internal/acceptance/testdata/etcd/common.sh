set -eu
export PATH=/disk:$PATH
peer_url=http://$MEMBER_ADDRESS:2380

# Runs etcdctl on the ready members other than this one.
cluster() {
	endpoints=$(echo "$ROLE_READY_PEERS" | tr , '\n' | grep -v "^$MEMBER_NAME=" | sed 's/.*=\(.*\)/\1:2379/' | xargs | tr ' ' ,)
	etcdctl --dial-timeout 30s --command-timeout 30s --endpoints "$endpoints" "$@"
}

# etcd refuses a change of members for some seconds after the last one.
retry() {
	for _ in $(seq 60); do
		"$@" && return
		sleep 1
	done
	return 1
}

entry() { cluster member list | grep -F "$peer_url" || true; }
