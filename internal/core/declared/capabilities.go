package declared

import (
	"slices"
	"strings"
)

// mergeCapabilities treats a "k:v,k:v" list like an object of its own, because
// inspection adds to it. It returns shown itself if nothing has to change.
func mergeCapabilities(key string, shown, previous, wanted any) (merged string, isList bool) {
	shownText, shownIsText := shown.(string)
	wantedText, wantedIsText := wanted.(string)
	if key != "capabilities" || !shownIsText || !wantedIsText {
		return "", false
	}
	previousText, _ := previous.(string)
	live, want := capabilities(shownText), capabilities(wantedText)
	managed := slices.Concat(want, capabilities(previousText))

	out := slices.Clone(want)
	for _, item := range live {
		name, _, _ := strings.Cut(item, ":")
		if !slices.ContainsFunc(managed, func(m string) bool { return m == item || strings.HasPrefix(m, name+":") }) {
			out = append(out, item)
		}
	}
	if slices.Equal(slices.Sorted(slices.Values(out)), slices.Sorted(slices.Values(live))) {
		return shownText, true
	}
	return strings.Join(out, ","), true
}

func capabilities(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
