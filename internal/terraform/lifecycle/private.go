package lifecycle

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// Key names a value in a resource's private data.
type Key[T any] string

// Private is a resource's private data.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Get returns the value, and whether there is one.
func (k Key[T]) Get(ctx context.Context, private Private, diags *diag.Diagnostics) (value T, found bool) {
	stored, getDiags := private.GetKey(ctx, string(k))
	diags.Append(getDiags...)
	if len(stored) == 0 {
		return value, false
	}
	if err := json.Unmarshal(stored, &value); err != nil {
		diags.AddError("Damaged private state", "Restore the state from a copy, or run terraform state rm on the resource and import it again. "+
			"The provider cannot read its private state entry "+string(k)+": "+err.Error())
	}
	return value, true
}

// Set stores the value.
func (k Key[T]) Set(ctx context.Context, private Private, value T, diags *diag.Diagnostics) {
	encoded, err := json.Marshal(value)
	if err != nil {
		diags.AddError("Cannot store private state", err.Error())
		return
	}
	written.LoadOrStore(string(k), true)
	diags.Append(private.SetKey(ctx, string(k), encoded)...)
}

var written sync.Map

// WrittenKeys returns every Key that this process has set on any resource. The framework's private data cannot list its own.
func WrittenKeys() (keys []string) {
	for key := range written.Range {
		keys = append(keys, key.(string))
	}
	return keys
}
