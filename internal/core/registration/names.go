package registration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	longestName   = 255
	byteOrderMark = "\ufeff"
)

var (
	// Wider than a hostname, for names such as rabbit@ctl-1, but no sentence, table, JSON or HTML.
	namePattern    = regexp.MustCompile(`^[\pL\pN_:][\pL\pM\pN_.:@/%+=~#-]*$`)
	addressPattern = regexp.MustCompile(`^[\d.]+(:\d+)?$`)
)

func trim(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), byteOrderMark))
}

// Key is the same for all spellings of one name.
func Key(name string) string { return strings.TrimSuffix(strings.ToLower(trim(name)), ".") }

// CheckName accepts one name, with any space around it.
func CheckName(text string) error {
	switch name := trim(text); {
	case len(name) > longestName:
		return fmt.Errorf("%.40q... is longer than the %d bytes of a name", name, longestName)
	case !namePattern.MatchString(name):
		return fmt.Errorf("%q is not one name: a name has no spaces, commas, quotes or brackets", name)
	}
	return nil
}

// distinct returns one spelling of each host, in order.
func distinct(hosts []string) []string {
	hosts = slices.Sorted(slices.Values(hosts))
	slices.SortStableFunc(hosts, func(a, b string) int { return strings.Compare(Key(a), Key(b)) })
	return slices.CompactFunc(hosts, func(a, b string) bool { return Key(a) == Key(b) })
}

// stem is what a name shares with its near misses. It lacks the domain, Nova's
// suffix for an Ironic compute, and a prefix such as kubectl's "node/" or "rabbit@".
func stem(name string) string {
	name = strings.TrimSuffix(Key(name), "-ironic")
	name = name[strings.LastIndexAny(name, "/@")+1:]
	if !addressPattern.MatchString(name) {
		name, _, _ = strings.Cut(name, ".")
	}
	return strings.TrimSuffix(name, "-ironic")
}

// lookAlikes returns, by stem, the listed names that no host accounts for.
func lookAlikes(services []Service, hosts []string) map[string][]string {
	wanted := map[string]bool{}
	for _, host := range hosts {
		wanted[Key(host)] = true
	}
	byStem := map[string][]string{}
	for _, service := range services {
		if !wanted[Key(service.Host)] {
			byStem[stem(service.Host)] = append(byStem[stem(service.Host)], service.Host)
		}
	}
	return byStem
}
