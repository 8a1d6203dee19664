package benchmark

import (
	"slices"
	"testing"
	"time"
)

// compare runs b.N pairs, and fails if the provider takes more than most times as long
// as the baseline. Each pair gives its own ratio, because a machine's load drifts.
func compare(b *testing.B, most float64, provider, baseline func() time.Duration) {
	var ours, theirs, ratios []float64
	for b.Loop() {
		var our, their time.Duration
		if len(ratios)%2 == 0 {
			our, their = provider(), baseline()
		} else {
			their, our = baseline(), provider()
		}
		ours, theirs, ratios = append(ours, our.Seconds()), append(theirs, their.Seconds()), append(ratios, our.Seconds()/their.Seconds())
	}
	b.Logf("seconds of each pair\nprovider %5.2f\nbaseline %5.2f\nratio    %5.2f", ours, theirs, ratios)
	b.ReportMetric(0, "ns/op") // it would count the untimed work too
	b.ReportMetric(median(ours), "provider-s")
	b.ReportMetric(median(theirs), "baseline-s")
	b.ReportMetric(median(ratios), "ratio")
	if median(ratios) > most {
		b.Errorf("the median ratio is %.2f, and the target at most %.2f", median(ratios), most)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
