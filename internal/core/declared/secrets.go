package declared

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The keys that Ironic masks, and the BMC secrets that it forgets to.
var secretKey = regexp.MustCompile(`(?i)passw(or)?d|passphrase|(admin_?|new_)pass|pswd|secret|token|configdrive|` +
	`(private|encrypted|kg|auth|priv)_key|sslkey|snmp_community`)

// SecretKeys returns the password-like keys of object, at any depth.
func SecretKeys(object Object) []string {
	var keys []string
	walkSecrets(object, func(key string, _ any) { keys = append(keys, key) })
	return keys
}

// Secrets returns the texts under the password-like keys of object.
func Secrets(object Object) []string {
	var secrets []string
	walkSecrets(object, func(_ string, value any) {
		if text, ok := value.(string); ok {
			secrets = append(secrets, text)
		}
	})
	return secrets
}

func walkSecrets(value any, visit func(key string, value any)) {
	switch value := value.(type) {
	case Object:
		for _, key := range Keys(value) {
			if secretKey.MatchString(key) {
				visit(key, value[key])
			}
			walkSecrets(value[key], visit)
		}
	case []any:
		for _, item := range value {
			walkSecrets(item, visit)
		}
	}
}

// Masked reports whether Ironic has hidden any part of value.
func Masked(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, Mask)
	case Object:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), Masked)
	case []any:
		return slices.ContainsFunc(value, Masked)
	}
	return false
}

// Readable returns the keys of live that are neither masked nor secret.
func Readable(live Object) Object {
	readable := Object{}
	for key, value := range live {
		if !Masked(value) && len(SecretKeys(Object{key: value})) == 0 {
			readable[key] = value
		}
	}
	return readable
}
