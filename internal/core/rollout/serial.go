package rollout

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Serial is the sizes of successive batches. The last one repeats.
type Serial []Size

// Size is a number of members, or a percentage of the role. Zero members are all that remain.
type Size struct {
	Members int
	Percent float64
}

var sizePattern = regexp.MustCompile(`^(?:(\d{1,9})|(\d{1,3}(?:\.\d{1,9})?)\s*%)$`)

// ParseSerial reads Ansible's grammar.
func ParseSerial(entries []string) (serial Serial, err error) {
	for _, entry := range entries {
		match := sizePattern.FindStringSubmatch(strings.TrimSpace(entry))
		if match == nil {
			return nil, fmt.Errorf("%q is not a batch size: write a whole number such as \"2\", or a percentage such as \"30%%\"", entry)
		}
		var size Size
		size.Members, _ = strconv.Atoi(match[1])
		size.Percent, _ = strconv.ParseFloat(match[2], 64)
		if match[2] != "" && (size.Percent == 0 || size.Percent > 100) {
			return nil, fmt.Errorf("%q is not a batch size: a percentage must be above 0 and at most 100. For all remaining members, write \"0\"", entry)
		}
		serial = append(serial, size)
	}
	return serial, nil
}

// size returns the most members that a batch may have, after so many others.
func (s Serial) size(round, total, waiting int) int {
	size := s[min(round, len(s)-1)]
	switch {
	case size.Percent > 0:
		return max(1, int(size.Percent*float64(total)/100))
	case size.Members > 0:
		return size.Members
	}
	return waiting
}

// Budget is the percentage of a group that may fail.
type Budget float64

// Exceeded reports whether more have failed than the budget allows. Exactly as many pass.
func (b Budget) Exceeded(failed, total int) bool {
	return float64(failed)*100 > float64(b)*float64(total)
}
