#!/bin/bash
# Builds a Debian guest with systemd, OpenSSH and the real cloud-init, from this machine's apt sources.
#
# Usage: cloud-guest.sh DIR
#   Leaves DIR/disk.qcow2, which has no boot loader, and DIR/vmlinuz and DIR/initrd.
#   Give the guest 512 MiB and "root=/dev/vda".
set -euo pipefail
umask 022
export PATH=$PATH:/usr/sbin:/sbin

# Runs as root, if only in a user namespace: the image's files need their owners.
build() {
	local out=$1 root=$1/root packages=(
		linux-image-cloud-amd64 systemd-sysv udev cloud-init python3-cffi-backend
		ifupdown isc-dhcp-client iproute2 netbase openssh-server e2fsprogs
		dbus # logind, which answers the power button, does not start without it
	)
	trap "rm -rf --one-file-system ${root@Q} ${out@Q}/disk.raw" EXIT
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' | sort -u |
		mmdebstrap --mode=unshare --variant=apt --include="${packages[*]}" "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" -

	# Any other datasource would look for a metadata server.
	printf '%s\n' 'datasource_list: [NoCloud]' 'locale: false' >"$root/etc/cloud/cloud.cfg.d/90-lab.cfg"
	echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
	: >"$root/etc/resolv.conf"
	rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/hostname"

	cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
	cp "$root"/boot/initrd.img-* "$out/initrd"
	mke2fs -q -t ext4 -d "$root" "$out/disk.raw" 2G
	qemu-img convert -f raw -O qcow2 "$out/disk.raw" "$out/disk.qcow2"
}

mkdir -p "$1"
as_root=()
((EUID == 0)) || as_root=(unshare --map-root-user --map-auto)
"${as_root[@]}" bash -euo pipefail -c "$(declare -f build); build \"\$1\"" build "$(realpath "$1")"
