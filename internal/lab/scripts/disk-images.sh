#!/bin/bash
# Puts the tiny guest on partitioned disks, for ironic-python-agent to write. The agent adds the config drive as a last partition.
#
# Usage: disk-images.sh DIR KERNEL INITRD
#   Leaves DIR/one.qcow2, DIR/two.qcow2 and DIR/SHA256SUMS. A guest finds its image's name, "one" or "two", in /disk/image.
set -euo pipefail
umask 022

(($# == 3)) || { echo "usage: disk-images.sh DIR KERNEL INITRD" >&2 && exit 2; }
mkdir -p "$1"
out=$(realpath "$1")
kernel=$(realpath "$2")
initrd=$(realpath "$3")
work=$(mktemp -d "$out/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

# Only unpacked: a boot loader's package could change how this machine boots.
apt-get download -qq syslinux syslinux-common mtools dosfstools fdisk libfdisk1
for archive in *.deb; do
	dpkg-deb --extract "$archive" tools
done
export PATH=$work/tools/usr/bin:$work/tools/usr/sbin:$work/tools/sbin:$PATH
export LD_LIBRARY_PATH=$work/tools/usr/lib/x86_64-linux-gnu
export MTOOLS_SKIP_CHECK=1

cat >syslinux.cfg <<'CONF'
DEFAULT tiny
LABEL tiny
  LINUX vmlinuz
  INITRD initrd
  APPEND console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check
CONF

for name in one two; do
	echo $name >image
	truncate --size 40M $name.raw
	echo 'start=2048, type=6, bootable' | sfdisk --quiet $name.raw
	dd status=none conv=notrunc if=tools/usr/lib/syslinux/mbr/mbr.bin of=$name.raw
	mkfs.vfat -F 16 -s 16 -h 2048 --offset 2048 $name.raw >/dev/null
	syslinux --offset $((2048 * 512)) --install $name.raw
	mcopy -i $name.raw@@1M "$kernel" "$initrd" syslinux.cfg image ::
	qemu-img convert -f raw -O qcow2 $name.raw "$out/$name.qcow2"
done
cd "$out"
sha256sum one.qcow2 two.qcow2 >SHA256SUMS
