#!/bin/bash
# What six_guests.tf does, with virsh: the same hardware, and all guests at once.
set -euo pipefail
guests=(1 2 3 4 5 6)

network() {
	cat >network.xml <<XML
<network>
  <name>bench</name>
  <ip address="192.0.2.1" prefix="24"><dhcp>
    <range start="192.0.2.2" end="192.0.2.254"/>
    $(for n in "${guests[@]}"; do echo "<host mac='52:54:00:00:00:0$n' ip='192.0.2.1$n'/>"; done)
  </dhcp></ip>
</network>
XML
	virsh "net-define network.xml; net-start bench"
}

# libvirt refuses to refresh a pool, as it does after an upload, while a volume is being made in it.
in_pool() { flock pool.lock virsh "$@"; }

upload() { in_pool "vol-create-as bench $1 0 --format raw; vol-upload --pool bench $1 '$2'"; }

guest() {
	local name=guest$1 mac=52:54:00:00:00:0$1
	mkdir "$name"
	printf 'instance-id: %s\nlocal-hostname: %s\n' "$name" "$name" >"$name/meta-data"
	printf '#cloud-config\nssh_authorized_keys: [%s]\n' "$TF_VAR_key" >"$name/user-data"
	genisoimage -quiet -volid cidata -joliet -rock -output "$name.iso" "$name"
	upload "$name.iso" "$name.iso"
	in_pool vol-create-as bench "$name.qcow2" 512M --format qcow2 --backing-vol base.qcow2 --backing-vol-format qcow2
	cat >"$name.xml" <<XML
<domain type="qemu">
  <name>$name</name>
  <memory unit="MiB">192</memory>
  <os><type machine="q35">hvm</type></os>
  <features><acpi/></features>
  <devices>
    <disk type="file"><driver name="qemu" type="qcow2"/><source file="$directory/$name.qcow2"/><target dev="vda" bus="virtio"/></disk>
    <disk type="file" device="cdrom"><source file="$directory/$name.iso"/><target dev="sdb" bus="scsi"/></disk>
    <controller type="scsi" model="virtio-scsi"/>
    <interface type="network"><source network="bench"/><mac address="$mac"/><model type="virtio"/></interface>
    <serial type="pty"/>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
  </devices>
</domain>
XML
	virsh "define $name.xml; start $name"
}

network &
network_job=$!
upload base.qcow2 "$TF_VAR_image"
directory=$(dirname "$(virsh vol-path --pool bench base.qcow2)")
wait $network_job

jobs=()
for n in "${guests[@]}"; do
	guest "$n" &
	jobs+=($!)
done
for job in "${jobs[@]}"; do
	wait "$job"
done

# One poll for all, so that it takes little from the guests.
until [[ $(virsh net-dhcp-leases bench | grep -c ipv4) == "${#guests[@]}" ]]; do
	((SECONDS < 600)) || { echo "not every guest got a lease" >&2 && exit 1; }
	sleep 0.4
done
