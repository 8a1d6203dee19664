package blueprint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyNewContentRemakesAVolume(t *testing.T) {
	for name, tc := range map[string]struct {
		old, next Volume
		want      []string
	}{
		"larger":            {Volume{SizeGiB: 1}, Volume{SizeGiB: 2}, nil},
		"source respelt":    {Volume{Source: "./a//b"}, Volume{Source: "file://a/b"}, nil},
		"base respelt":      {Volume{Base: "/p/b"}, Volume{Base: "/p//b "}, nil},
		"format left out":   {Volume{Format: "raw"}, Volume{}, nil},
		"checksum added":    {Volume{Source: "a"}, Volume{Source: "a", Checksum: "1"}, nil},
		"checksum removed":  {Volume{Source: "a", Checksum: "1"}, Volume{Source: "a"}, nil},
		"moved, same image": {Volume{Source: "a", Checksum: "1"}, Volume{Source: "b", Checksum: "1"}, nil},
		"moved, unchecked":  {Volume{Source: "a"}, Volume{Source: "b", Checksum: "1"}, []string{"source"}},
		"new checksum":      {Volume{Source: "a", Checksum: "1"}, Volume{Source: "a", Checksum: "2"}, []string{"source_checksum"}},
		"new base and pool": {Volume{Pool: "p", Base: "/a"}, Volume{Pool: "q", Base: "/b"}, []string{"pool", "base_volume_id"}},
	} {
		assert.Equal(t, tc.want, tc.next.Clean().Remade(tc.old.Clean()), name)
	}
}
