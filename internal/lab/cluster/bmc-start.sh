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

# ipmi_sim calls this, in a directory named after the domain. The machines boot only from the network.
# As a real BMC does, it answers at once and switches afterwards: ipmitool would not wait for a busy libvirtd.
install /dev/stdin chassis.sh <<'HOOK'
#!/bin/sh
domain=${PWD##*/}
switch() { virsh --connect qemu:///system "$1" "$domain" >>log 2>&1 & }
case $* in
"get power") if [ -e "/run/libvirt/qemu/$domain.pid" ]; then echo power:1; else echo power:0; fi ;;
"set power 0") switch destroy ;;
"set power 1") if [ -e flaky ]; then touch refused && exit 1; else switch start; fi ;;
"get boot") echo boot:pxe ;;
# Each deploy sets the boot device, so the fault lasts for exactly one.
"set boot "*) [ ! -e refused ] || rm refused flaky ;;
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
		# The machines arrive switched off. iPXE would only keep a CPU busy.
		../chassis.sh set power 0
		setsid ipmi_sim -n -c lan.conf -f ../board.emu -s . </dev/null >>log 2>&1 &
		echo $! >pid
	fi
	IPMI_PASSWORD=$PASSWORD ipmitool -I lanplus -C 3 -H 127.0.0.1 -p "$port" -U admin -E power status || { cat log && rm pid && exit 1; }
	cd ..
done
