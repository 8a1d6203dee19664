#!/bin/bash
# Starts an ipmi_sim for each DOMAIN:PORT in BMCS, and waits until it answers.
set -euo pipefail
PATH=$PROGRAMS:$PATH
mkdir -p ~/bmc
cd ~/bmc

cat >board.emu <<'CONF'
mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
mc_enable 0x20
CONF

# ipmi_sim calls this, in a directory named after the domain.
# As a real BMC does, it answers at once and switches afterwards: ipmitool would not wait for a busy libvirtd.
install /dev/stdin chassis.sh <<'HOOK'
#!/bin/sh
domain=${PWD##*/}
export LIBVIRT_DEFAULT_URI=qemu:///system
power_on() {
	# A deploy is a machine's third boot, after inspection and cleaning.
	if [ -e flaky ] && [ "$(wc -l <boots)" = 2 ]; then
		touch refused
		exit 1
	fi
	cat boot-device >>boots
	if [ "$(cat boot-device)" = pxe ]; then device=network; else device=hd; fi
	# `create` changes the boot device for this run, and leaves the domain's definition as it is.
	virsh dumpxml --inactive "$domain" | sed "s/<boot dev='network'/<boot dev='$device'/" | virsh create /dev/stdin >>log 2>&1 &
}
case $* in
"get power") if [ -e "/run/libvirt/qemu/$domain.pid" ]; then echo power:1; else echo power:0; fi ;;
"set power 0") virsh destroy "$domain" >>log 2>&1 & ;;
"set power 1") power_on ;;
"get boot") echo "boot:$(cat boot-device)" ;;
"set boot "*)
	echo "$3" >boot-device
	# Each deploy sets the boot device, so the fault lasts for exactly one.
	[ ! -e refused ] || rm refused flaky
	;;
*) exit 1 ;;
esac
HOOK

for bmc in $BMCS; do
	domain=${bmc%:*} port=${bmc#*:}
	mkdir -p "$domain"
	cd "$domain"
	cat >lan.conf <<CONF
name "$domain"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 $port
  priv_limit admin
  allowed_auths_admin md5
  guid $(echo "$domain" | md5sum | cut -c-32)
endlan
chassis_control "../chassis.sh"
user 2 true "admin" "$PASSWORD" admin 10 md5
CONF
	if [[ ! -e pid ]]; then
		[[ $domain != "$FLAKY" ]] || touch flaky
		echo pxe >boot-device
		: >boots
		# The machines arrive switched off. iPXE would only keep a CPU busy.
		../chassis.sh set power 0
		setsid ipmi_sim -n -c lan.conf -f ../board.emu -s . </dev/null >>log 2>&1 &
		echo $! >pid
	fi
	IPMI_PASSWORD=$PASSWORD ipmitool -I lanplus -C 3 -H 127.0.0.1 -p "$port" -U admin -E power status || { cat log && rm pid && exit 1; }
	cd ..
done
