# Only a voter that is part of a majority answers a read.
timeout 15 wget -q -O /dev/null --post-data '{"key": "aGVhbHRo"}' http://127.0.0.1:2379/v3/kv/range || { tail /tmp/etcd.log; exit 1; }
