package openstack

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

var versionSuffix = regexp.MustCompile(`(?i)(/v3|/v2\.0)?/*$`)

// identityURL returns the base of the v3 API, from an auth_url with any version or none.
func (c Cloud) identityURL() (string, error) {
	if err := c.needs("auth_url"); err != nil {
		return "", err
	}
	address, err := url.Parse(c.settings["auth_url"])
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil {
		return "", fmt.Errorf("%s: auth_url must be http:// or https:// and a host, with no credentials, such as \"https://keystone:5000/v3\"", c.Source)
	}
	return address.Scheme + "://" + address.Host + versionSuffix.ReplaceAllString(address.EscapedPath(), "") + "/v3", nil
}

// credentials leaves out what is redundant, such as a name beside an id: an openrc has both, and gophercloud refuses that.
func (c Cloud) credentials() (auth tokens.AuthOptions, err error) {
	s := c.settings
	switch c.Method {
	case Token:
		return tokens.AuthOptions{TokenID: strings.TrimSpace(s["token"]), Scope: s.scope()}, c.needs("token")
	case Password:
		auth = s.user()
		auth.Password, auth.Scope = s["password"], s.scope()
		return auth, cmp.Or(c.needs("username", "user_id"), c.needs("password"))
	case ApplicationCredential:
		// It has a scope of its own.
		auth.ApplicationCredentialID = s["application_credential_id"]
		if auth.ApplicationCredentialID == "" {
			auth = s.user()
			auth.ApplicationCredentialName = s["application_credential_name"]
			err = cmp.Or(c.needs("application_credential_id", "application_credential_name"), c.needs("username", "user_id"))
		}
		auth.ApplicationCredentialSecret = s["application_credential_secret"]
		return auth, cmp.Or(err, c.needs("application_credential_secret"))
	}
	return auth, fmt.Errorf("%s has no Keystone credentials: its auth_type is %s", c.Source, c.Method)
}

func (s settings) user() (auth tokens.AuthOptions) {
	auth.UserID = s["user_id"]
	if auth.UserID == "" {
		auth.Username = s["username"]
		auth.DomainID, auth.DomainName = s.domain("user_domain")
	}
	return auth
}

func (s settings) scope() (scope tokens.Scope) {
	switch {
	case s["system_scope"] != "":
		scope.System = true
	case s["trust_id"] != "":
		scope.TrustID = s["trust_id"]
	case s["project_id"] != "":
		scope.ProjectID = s["project_id"]
	case s["project_name"] != "":
		scope.ProjectName = s["project_name"]
		scope.DomainID, scope.DomainName = s.domain("project_domain")
	case s["domain_id"]+s["domain_name"] != "":
		scope.DomainID, scope.DomainName = s.domain("domain")
	}
	return scope
}

// domain returns either an id or a name.
func (s settings) domain(prefix string) (id, name string) {
	for _, prefix := range []string{prefix, "domain", "default_domain"} {
		if id := s[prefix+"_id"]; id != "" {
			return id, ""
		}
		if name := s[prefix+"_name"]; name != "" {
			return "", name
		}
	}
	return "default", ""
}
