package hardware

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// report is a part of an inventory. Ironic stores whatever an agent or a BMC
// sent, so what is missing or of another type reads as null, never as an error.
type report declared.Object

func (r report) part(key string) report {
	object, _ := r[key].(declared.Object)
	return object
}

// parts returns the objects of a list, sorted by the keys in order.
func (r report) parts(key string, order ...string) []report {
	items, _ := r[key].([]any)
	var parts []report
	for _, item := range items {
		if object, ok := item.(declared.Object); ok {
			parts = append(parts, object)
		}
	}
	slices.SortStableFunc(parts, func(a, b report) int {
		return slices.CompareFunc(order, order, func(key, _ string) int { return strings.Compare(a.plain(key), b.plain(key)) })
	})
	return parts
}

func (r report) plain(key string) string {
	switch value := r[key].(type) {
	case string:
		return strings.TrimSpace(value)
	case json.Number:
		return value.String()
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

func (r report) text(key string) types.String { return values.Text(r.plain(key)) }

func (r report) number(key string) types.Int64 {
	if number, err := strconv.ParseFloat(r.plain(key), 64); err == nil && math.Abs(number) < math.MaxInt64 {
		return types.Int64Value(int64(number))
	}
	return types.Int64Null()
}

func (r report) truth(key string) types.Bool {
	if truth, err := strconv.ParseBool(r.plain(key)); err == nil {
		return types.BoolValue(truth)
	}
	return types.BoolNull()
}

// address drops the zone of "fe80::1%eth0", and the agent's ways to say "none".
func (r report) address(key string) string {
	address, _, _ := strings.Cut(r.plain(key), "%")
	if slices.Contains([]string{"0.0.0.0", "::", "::/0"}, address) {
		return ""
	}
	return address
}
