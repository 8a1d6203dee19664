// Package excerpt cuts what a server has said to a length that fits a message.
package excerpt

import (
	"fmt"
	"slices"
	"strings"
)

// Quote returns the start of an answer, with no control characters.
func Quote(answer string) string {
	const longest = 300
	answer = strings.TrimSpace(answer)
	if len(answer) > longest {
		return fmt.Sprintf("%q [cut]", answer[:longest])
	}
	return fmt.Sprintf("%q", answer)
}

// Names joins the first few, in order and each once.
func Names(names []string) string {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
