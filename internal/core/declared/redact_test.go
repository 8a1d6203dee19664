package declared

import (
	"encoding/json"
	"html"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

func TestASecretIsMaskedInTheTracesOfRealShells(t *testing.T) {
	const script = `set -x; : "$S" "--password=$S" $S; copy=$S; export -p | grep -A3 ' S='; printf '%q\n' "$S"; sh -xc ': "$1"' sh "$S"`
	for _, shell := range []string{"bash", "dash"} {
		for _, middle := range []string{"'", "''", `"`, `\`, `\n`, "\n", "\r\n", "\t", "  ", "$x`&;(", "é😀", "\x1b", "%27&amp;"} {
			secret := "Left" + middle + "Right"
			cmd := exec.CommandContext(t.Context(), shell, "-c", script) //nolint:gosec // the test names it
			cmd.Env = []string{"S=" + secret, "LC_ALL=C", "PATH=/usr/bin:/bin"}
			trace, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", trace)
			masked := Redact(string(trace), []string{secret})
			require.NotRegexp(t, "Left|Right", masked, "%s, %q", shell, secret)
			require.Contains(t, masked, "--password="+Mask)
		}
	}
}

func TestASecretIsMaskedUnderAnyTwoEncodings(t *testing.T) {
	marshalled := func(marshal func(any) ([]byte, error)) func(string) string {
		return func(text string) string {
			encoded, _ := marshal(map[string]string{"key": text})
			return string(encoded)
		}
	}
	encodings := []func(string) string{
		strconv.Quote, strconv.QuoteToASCII, url.QueryEscape, url.PathEscape, html.EscapeString, marshalled(json.Marshal), marshalled(yaml.Marshal),
		func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := "Left" + rapid.StringOfN(rapid.RuneFrom([]rune("'\"\\$+ \n\t%&;<#nu027é😀")), 0, 8, -1).Draw(t, "middle") + "Right"
		text := secret
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(encodings)-1), 0, 2).Draw(t, "encodings") {
			text = encodings[i](text)
		}
		require.NotRegexp(t, "Left|Right", Redact(text, []string{secret}))
	})
}

func TestMaskingLeavesTheRestOfAText(t *testing.T) {
	for _, tc := range []struct{ text, secret, want string }{
		{`{"a": "key\ud83d\ude00\/1", "b": "50%25\n"}`, "key😀/1", `{"a": "******", "b": "50%25\n"}`},
		{`DOMAIN\nick's`, "nick's", `DOMAIN\******`},
		{"the state stays", "test", "the state stays"},
		{"it's a $$$$ b", "$$$$", "it's a ****** b"},
	} {
		require.Equal(t, tc.want, Redact(tc.text, []string{tc.secret}))
	}
}
