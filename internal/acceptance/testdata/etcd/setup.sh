# A change may get through though its answer does not, and a member's list may lag. So each is repeated until a list shows it.
add() {
	list=$(cluster member list) && echo "$list" | grep -qF "$peer_url" && return
	# A learner that never starts does not block writes.
	cluster member add "$MEMBER_NAME" --learner --peer-urls "$peer_url"
	return 1
}

promote() {
	line=$(entry)
	case $line in
		*false) ;;
		*true) cluster member promote "${line%%,*}" ;;
		*) return 1 ;;
	esac
}

state=new
members=$(echo "$ROLE_PEERS" | sed -E 's/=([^,]*)/=http:\/\/\1:2380/g')
if [ "$ROLE_PHASE" = join ]; then
	retry add
	state=existing
	members=$(echo "$list" | awk -F', ' -v new="$MEMBER_NAME" '{ print ($3 ? $3 : new) "=" $4 }' | xargs | tr ' ' ,)
fi

start-stop-daemon -K -q -n etcd -s TERM || true
for _ in $(seq 60); do
	pidof etcd >/dev/null || break
	sleep 0.5
done
start-stop-daemon -K -q -n etcd -s KILL || true

# A new etcd gives up if its peers are slow to answer. Without KVM, etcdctl would take the time that it needs to start.
until pidof etcd >/dev/null && timeout 10 wget -q -O /dev/null http://127.0.0.1:2379/version 2>/dev/null; do
	if ! pidof etcd >/dev/null; then
		tail -n 3 /tmp/etcd.log 2>/dev/null || true
		setsid etcd --name "$MEMBER_NAME" --data-dir /disk/data --snapshot-count "$SNAPSHOT_COUNT" \
			--heartbeat-interval 500 --election-timeout 5000 --pre-vote \
			--listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" \
			--listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$MEMBER_ADDRESS:2379" \
			--initial-cluster "$members" --initial-cluster-state $state >/tmp/etcd.log 2>&1 &
	fi
	sleep 2
done

[ "$ROLE_PHASE" != join ] || retry promote
