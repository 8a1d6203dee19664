// Package facts is the script that describes a Linux host in one round trip, and the parser of its output.
package facts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Facts is nil or zero in what was not gathered, or what the host does not say.
type Facts struct {
	Nodename   string               `json:"nodename"`
	Hostname   string               `json:"hostname"`
	FQDN       string               `json:"fqdn"`
	OS         OS                   `json:"os"`
	Kernel     string               `json:"kernel"`
	CPUs       *int64               `json:"cpus"`
	MemoryMiB  *int64               `json:"memory_mib"`
	Interfaces map[string]Interface `json:"interfaces"`
	Packages   map[string]string    `json:"packages"`
}

// OS is from os-release.
type OS struct {
	ID           string `json:"id"`
	Version      string `json:"version"`
	Name         string `json:"name"`
	Architecture string `json:"architecture"`
}

// Interface is a network device. Its addresses have their prefix lengths.
type Interface struct {
	MAC       string   `json:"mac"`
	Addresses []string `json:"addresses"`
}

// Each line that counts begins with "fact", so that a login banner does not. Only a shell's builtins and what busybox has are needed.
const basics = `echo "fact nodename $(uname -n)"
echo "fact kernel $(uname -r)"
echo "fact architecture $(uname -m)"
echo "fact fqdn $(timeout 3 hostname -f 2>/dev/null)"
for file in /usr/lib/os-release /etc/os-release; do [ -r $file ] && . $file; done
printf 'fact %s %s\n' id "${ID-}" version "${VERSION_ID-}" name "${PRETTY_NAME-}"
`

var subsets = map[string]string{
	"hardware": `echo "fact cpus $(grep -c '^processor' /proc/cpuinfo)"
sed -n 's/^MemTotal: */fact memory /p' /proc/meminfo
`,
	"network": `echo fact network
for device in /sys/class/net/*/; do device=${device%/}; read -r mac <"$device/address"; echo "fact interface ${device##*/} $mac"; done
PATH=$PATH:/sbin:/usr/sbin ip -o address show | sed 's/^/fact address /'
`,
	"packages": `echo fact packages
dpkg-query -W -f '${db:Status-Status} fact package ${Package} ${Version}\n' 2>/dev/null | sed -n 's/^installed //p'
rpm -qa --qf 'fact package %{NAME} %{VERSION}-%{RELEASE}\n' 2>/dev/null
awk -F: '/^P:/ { name = $2 } /^V:/ { print "fact package", name, $2 }' /lib/apk/db/installed 2>/dev/null
`,
}

var subsetNames = []string{"hardware", "network", "packages"}

// Script takes Ansible's gather_subset: names to gather, and names after "!" to leave out. None is all.
func Script(gather []string) (string, error) {
	wanted, refused := map[string]bool{}, map[string]bool{}
	for _, entry := range gather {
		name, negated := strings.CutPrefix(strings.ToLower(strings.TrimSpace(entry)), "!")
		if subsets[name] == "" && name != "all" && name != "min" {
			return "", fmt.Errorf("%q is not a subset: use all, min, %s, or one of those after \"!\"", entry, strings.Join(subsetNames, ", "))
		}
		if negated {
			refused[name] = true
		} else {
			wanted[name] = true
		}
	}
	script, all := basics, (len(wanted) == 0 || wanted["all"]) && !refused["all"]
	for _, name := range subsetNames {
		if (all || wanted[name]) && !refused[name] {
			script += subsets[name]
		}
	}
	return script + "echo fact end\n", nil
}

// Parse reads the script's output.
func Parse(output string) (f Facts, err error) {
	said := map[string]string{}
	for line := range strings.Lines(output) {
		words := append(strings.Fields(line), "", "", "", "", "", "")
		if words[0] != "fact" {
			continue
		}
		switch words[1] {
		case "network":
			f.Interfaces = map[string]Interface{}
		case "packages":
			f.Packages = map[string]string{}
		case "interface":
			if f.Interfaces != nil {
				f.Interfaces[words[2]] = Interface{MAC: words[3], Addresses: []string{}}
			}
		case "address":
			name, _, _ := strings.Cut(words[3], "@")
			if device, known := f.Interfaces[name]; known && slices.Contains([]string{"inet", "inet6"}, words[4]) {
				device.Addresses = append(device.Addresses, words[5])
				f.Interfaces[name] = device
			}
		case "package":
			if f.Packages != nil {
				f.Packages[words[2]] = words[3]
			}
		default:
			said[words[1]] = strings.TrimSpace(strings.Join(words[2:], " "))
		}
	}
	if _, ended := said["end"]; !ended || said["nodename"] == "" {
		return Facts{}, errors.New("the host did not answer as a POSIX shell does")
	}
	f.Nodename, f.Kernel, f.FQDN = said["nodename"], said["kernel"], cmp.Or(said["fqdn"], said["nodename"])
	f.Hostname, _, _ = strings.Cut(f.Nodename, ".")
	f.OS = OS{said["id"], said["version"], said["name"], said["architecture"]}
	f.CPUs, f.MemoryMiB = number(said["cpus"], 1), number(strings.TrimSuffix(said["memory"], " kB"), 1024)
	return f, nil
}

func number(text string, unit int64) *int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil
	}
	return new(value / unit)
}
