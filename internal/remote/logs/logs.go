// Package logs is terraform-plugin-log for contexts that goroutines share.
//
// That library masks secrets by writing to the fields that a context holds,
// so each entry here gets a copy of them.
package logs

import (
	"context"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// Fields describe an entry.
type Fields = map[string]any

func copied(ctx context.Context) context.Context { return tflog.MaskLogStrings(ctx) }

// Debug is for requests and waits.
func Debug(ctx context.Context, message string, fields ...Fields) {
	tflog.Debug(copied(ctx), message, fields...)
}

// Info is for progress.
func Info(ctx context.Context, message string, fields ...Fields) {
	tflog.Info(copied(ctx), message, fields...)
}

// Warn is for what has failed.
func Warn(ctx context.Context, message string, fields ...Fields) {
	tflog.Warn(copied(ctx), message, fields...)
}

// With adds a field to every entry.
func With(ctx context.Context, key string, value any) context.Context {
	return tflog.SetField(ctx, key, value)
}

// Masking keeps secrets out of every entry.
func Masking(ctx context.Context, secrets ...string) context.Context {
	return tflog.MaskLogStrings(ctx, secrets...)
}
