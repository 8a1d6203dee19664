state=new
members=$(echo "$ROLE_PEERS" | sed -E 's/=([^,]*)/=http:\/\/\1:2380/g')
if [ "$ROLE_PHASE" = join ]; then
	# A learner that never starts does not block writes.
	[ -n "$(entry)" ] || retry cluster member add "$MEMBER_NAME" --learner --peer-urls "$peer_url"
	state=existing
	members=$(cluster member list | awk -F', ' -v new="$MEMBER_NAME" '{ print ($3 ? $3 : new) "=" $4 }' | xargs | tr ' ' ,)
fi
stop
setsid etcd --name "$MEMBER_NAME" --data-dir /disk/data --snapshot-count "$SNAPSHOT_COUNT" \
	--heartbeat-interval 500 --election-timeout 3000 --pre-vote \
	--listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" \
	--listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$MEMBER_ADDRESS:2379" \
	--initial-cluster "$members" --initial-cluster-state $state >/tmp/etcd.log 2>&1 &
if [ "$ROLE_PHASE" = join ] && entry | grep -q 'true$'; then
	retry cluster member promote "$(entry | cut -d, -f1)"
fi
