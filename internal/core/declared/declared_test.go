package declared

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, text string) (object Object) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&object))
	return object
}

func TestObserve(t *testing.T) {
	for _, tc := range []struct{ live, want, drift string }{
		{`{"a": "4096", "b": 1}`, `{"a": 4096}`, ""},
		{`{"a": 1.0, "b": 1e-07}`, `{"a": 1, "b": 0.0000001}`, ""},
		{`{"a": {"token": "******"}}`, `{"a": {"token": 5}}`, ""},
		{`{"url": "http://h/?token=******"}`, `{"url": "http://h/?token=abc"}`, ""},
		{`{"capabilities": "b:2,a:1"}`, `{"capabilities": "a:1"}`, ""},
		{`{}`, `{"a": null}`, ""},
		{`{"url": "http://other/?token=******"}`, `{"url": "http://h/?token=abc"}`, `{"url": "http://other/?token=******"}`},
		{`{"a": 9007199254740992}`, `{"a": 9007199254740993}`, `{"a": 9007199254740992}`},
		{`{"capabilities": "a:2"}`, `{"capabilities": "a:1"}`, `{"capabilities": "a:2"}`},
		{`{"a": [1], "b": "x"}`, `{"a": {"b": 1}, "b": [1], "c": 1}`, `{"a": [1], "b": "x"}`},
	} {
		observed, drifted := Observe(parse(t, tc.live), parse(t, tc.want))
		require.Equal(t, tc.drift != "", drifted, tc.live)
		if drifted {
			require.Equal(t, parse(t, tc.drift), observed)
		}
	}
}

func TestPatch(t *testing.T) {
	for _, tc := range []struct{ name, live, previous, want, ops string }{
		{"nothing", `{"a": 1, "theirs": 2}`, `{}`, `{"a": 1}`, `null`},
		{"a new type", `{"a": 1}`, `{"a": 1}`, `{"a": "1"}`, `[{"op": "add", "path": "/f/a", "value": "1"}]`},
		{"the server's type", `{"a": "1"}`, `{"a": 1}`, `{"a": 1}`, `null`},
		{"the same secret", `{"p": "******"}`, `{"p": "x"}`, `{"p": "x"}`, `null`},
		{"a new secret", `{"p": "******"}`, `{"p": "x"}`, `{"p": "y"}`, `[{"op": "add", "path": "/f/p", "value": "y"}]`},
		{"dropped keys", `{"a": 1}`, `{"a": 1, "gone": 1}`, `{}`, `[{"op": "remove", "path": "/f/a", "value": null}]`},
		{"capabilities", `{"capabilities": "a:1,b:2,theirs:3"}`, `{"capabilities": "a:1,b:2"}`, `{"capabilities": "a:9"}`,
			`[{"op": "add", "path": "/f/capabilities", "value": "a:9,theirs:3"}]`},
		{"an odd key", `{"theirs": 2, "p": "******"}`, `{"p": "x"}`, `{"a/b": 1, "p": "x"}`,
			`[{"op": "add", "path": "/f", "value": {"theirs": 2, "a/b": 1, "p": "x"}}]`},
	} {
		ops, err := Patch("f", parse(t, tc.live), parse(t, tc.previous), parse(t, tc.want))
		require.NoError(t, err)
		got, _ := json.Marshal(ops)
		require.JSONEq(t, tc.ops, string(got), tc.name)
	}
}

func TestPatchNeverWritesTheMaskBack(t *testing.T) {
	_, err := Patch("driver_info", parse(t, `{"bmc": {"password": "******"}}`), nil, parse(t, `{"a.b": 1}`))
	require.ErrorContains(t, err, `would overwrite the secret in "bmc"`)
	_, err = Patch("driver_info", parse(t, `{"bmcs": [{"password": "******"}]}`), nil, parse(t, `{"a.b": 1}`))
	require.ErrorContains(t, err, `would overwrite the secret in "bmcs"`)
}

func TestSixStarsAreTextWhereIronicMasksNothing(t *testing.T) {
	ops, err := Patch("extra", nil, nil, Object{"note": Mask})
	require.NoError(t, err)
	require.Equal(t, []Op{Set("/extra/note", Mask)}, ops)

	ops, err = Patch("extra", Object{"theirs": Mask}, nil, Object{"a.b": "c"})
	require.NoError(t, err)
	require.Equal(t, []Op{Set("/extra", Object{"theirs": Mask, "a.b": "c"})}, ops)
}

func TestSecrets(t *testing.T) {
	info := parse(t, `{"ipmi_address": "a", "secure_boot": true, "ipmi_hex_kg_key": "k", "more": [{"Redfish_Password": "p"}]}`)
	require.Equal(t, []string{"ipmi_hex_kg_key", "Redfish_Password"}, SecretKeys(info))
	require.Equal(t, []string{"ipmi_address", "secure_boot"}, Keys(Readable(info)))
	require.Equal(t, "****** and ******", Redact("abc and abcdef", []string{"abc", "", "abcdef\n"}))
}
