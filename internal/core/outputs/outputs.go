// Package outputs is the files that a role's scripts hand on, and the format in which they travel and are kept on members.
// That is a stored format: for each file its size, "/", its name, "/" and its content. It needs no tar, which minimal images lack.
package outputs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Files are contents by file name.
type Files map[string]string

// The limits of one script's files.
const (
	MostBytes = 1 << 20
	MostFiles = 100
)

// PackScript prints the files of the current directory. It stops well past the limits, which Unpack reports.
var PackScript = fmt.Sprintf(`for file in * .[!.]* ..?*; do `+
	`if [ -f "./$file" ]; then printf %%s/%%s/ "$(wc -c <"./$file")" "$file"; cat "./$file"; `+
	`elif [ -e "./$file" ] || [ -L "./$file" ]; then printf /%%s/ "$file"; fi; done | head -c %d`, MostBytes+MostBytes/16)

// Pack is PackScript for files in memory.
func (f Files) Pack() string {
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&packed, "%d/%s/%s", len(f[name]), name, f[name])
	}
	return packed.String()
}

// Unpack returns the files. With an error it returns those that it has read.
func Unpack(packed string) (Files, error) {
	files, total := Files{}, 0
	for packed != "" {
		parts := strings.SplitN(packed, "/", 3)
		if len(parts) < 3 || strings.Trim(parts[1], ".") == "" {
			return files, errors.New("the list of output files is damaged")
		}
		name, rest := parts[1], parts[2]
		size, err := strconv.Atoi(strings.TrimSpace(parts[0]))
		switch {
		case err != nil || size < 0:
			return files, fmt.Errorf("%q is not a file that can be read. Write plain files, with no directories", name)
		case size > MostBytes-total:
			return files, fmt.Errorf("the output files are larger than 1 MiB in all: %q alone has %d bytes. Store a large file elsewhere, and write only its URL or path", name, size)
		case len(files) == MostFiles:
			return files, fmt.Errorf("the script has written more than %d files", MostFiles)
		case size > len(rest):
			return files, fmt.Errorf("%q has changed while it was read", name)
		case !isText(name + "/" + rest[:size]):
			return files, fmt.Errorf("%q is not UTF-8 text, and Terraform can store nothing else. Encode the file with base64", name)
		}
		files[name], packed, total = rest[:size], rest[size:], total+size
	}
	return files, nil
}

func isText(text string) bool {
	return strings.ToValidUTF8(text, "") == text && !strings.Contains(text, "\x00")
}

// Secrets returns what to mask: each file, and each of its long lines, since a message may quote only a part.
// Masking a shorter value would garble ordinary words.
func (f Files) Secrets() (secrets []string) {
	const shortestFile, shortestLine = 4, 16
	for _, content := range f {
		if len(strings.TrimSpace(content)) >= shortestFile {
			secrets = append(secrets, content)
		}
		for line := range strings.Lines(content) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				secrets = append(secrets, line)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(secrets)))
}
