package ironic

import (
	"encoding/json"
	"errors"
	"regexp"
)

// textOrNonNumber matches texts too, so that the words within them are passed over.
var textOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// readAnswer decodes Python's JSON, which has Infinity and NaN. They become text:
// one such value in one node would otherwise make every list of nodes unreadable.
func readAnswer(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed {
		return err
	}
	return json.Unmarshal(textOrNonNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte(`"` + string(token) + `"`)
	}), into)
}
