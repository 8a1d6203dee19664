package registration

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
)

// ParseOutput reads a JSON list of names, or one name a line.
func ParseOutput(output string) (names []string, err error) {
	output = trim(output)
	switch {
	case output == "":
		// This is also how a pipeline fails when its first command does.
		return nil, errors.New("it printed nothing (an empty list is [])")
	case output == "null":
		return nil, errors.New("it printed null (an empty list is [])")
	case strings.HasPrefix(output, "["), strings.HasPrefix(output, "{"):
		if json.Unmarshal([]byte(output), &names) != nil {
			return nil, fmt.Errorf("it printed %s, which is not a JSON list of names", excerpt.Quote(output))
		}
	default:
		names = strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	}

	var found []string
	for _, name := range names {
		// etcd lists a member that has not started without a name.
		name = trim(name)
		if name == "" {
			continue
		}
		if err := CheckName(name); err != nil {
			return nil, fmt.Errorf("it printed %s, where %w", excerpt.Quote(output), err)
		}
		found = append(found, name)
	}
	return found, nil
}
