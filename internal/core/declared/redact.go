package declared

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Redact replaces each secret in text with the mask, also where a shell, JSON, YAML, a URL or XML has quoted or escaped it.
func Redact(text string, secrets []string) string {
	if len(secrets) == 0 {
		return text
	}
	// A shorter secret is found only as it is written: without its quotes it would match ordinary words.
	const shortestUnquoted, nestedEscapes = 3, 3
	whole := view{text, make([]int, len(text)+1)}
	for i := range whole.origin {
		whole.origin[i] = i
	}
	views := whole.unescaped(nestedEscapes)
	for i, v := range views {
		views[i] = v.replace(quoting, func(string) string { return " " })
	}
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		whole.find(secret, hidden)
		if unquoted := quoting.ReplaceAllString(secret, " "); len(unquoted) >= shortestUnquoted {
			for _, v := range views {
				v.find(unquoted, hidden)
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Mask)
		}
	}
	return masked.String()
}

// quoting is what quotes, indentation and a URL's query add to a text, or change in it. Any run of it counts as one space.
var quoting = regexp.MustCompile(`[\s'"\\$+]+`)

// escapes are the ways to write a character as several.
var escapes = []struct {
	pattern *regexp.Regexp
	decode  func(string) string
}{
	{regexp.MustCompile(`(?s)\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\(u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[0-7]{3}|.)`), unbackslash},
	{regexp.MustCompile(`%[[:xdigit:]]{2}`), func(escape string) string { return unbackslash(`\x` + escape[1:]) }},
	{regexp.MustCompile(`&#?\w+;`), html.UnescapeString},
}

func unbackslash(escape string) string {
	if first, second, isPair := strings.Cut(escape[1:], `\u`); isPair {
		high, _ := strconv.ParseInt(first[1:], 16, 32)
		low, _ := strconv.ParseInt(second, 16, 32)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	}
	if strings.EqualFold(escape, `\e`) {
		return "\x1b"
	}
	if decoded, err := strconv.Unquote(`"` + escape + `"`); err == nil {
		return decoded
	}
	return escape[1:]
}

// view is a rewritten text. origin has the offset in the original of each byte, and of the end.
type view struct {
	text   string
	origin []int
}

func (v view) replace(pattern *regexp.Regexp, with func(string) string) view {
	var text []byte
	var origin []int
	done := 0
	for _, match := range pattern.FindAllStringIndex(v.text, -1) {
		start, end := match[0], match[1]
		replacement := with(v.text[start:end])
		text = append(append(text, v.text[done:start]...), replacement...)
		origin = append(append(origin, v.origin[done:start]...), slices.Repeat(v.origin[start:start+1], len(replacement))...)
		done = end
	}
	return view{string(text) + v.text[done:], append(origin, v.origin[done:]...)}
}

// unescaped returns v with each sequence of at most depth kinds of escape undone, the empty sequence included.
func (v view) unescaped(depth int) []view {
	views := []view{v}
	if depth == 0 {
		return views
	}
	for _, escape := range escapes {
		if next := v.replace(escape.pattern, escape.decode); next.text != v.text {
			views = append(views, next.unescaped(depth-1)...)
		}
	}
	return views
}

// find sets hidden wherever the original has what reads as secret in v.
func (v view) find(secret string, hidden []bool) {
	for at := 0; secret != ""; at += len(secret) {
		next := strings.Index(v.text[at:], secret)
		if next < 0 {
			return
		}
		at += next
		for i := v.origin[at]; i < v.origin[at+len(secret)]; i++ {
			hidden[i] = true
		}
	}
}
