package marker

// Member ties a machine to a role, and says how far it has got. A role that
// has no state, after a create that failed, finds its members by these.
type Member struct {
	// Claim is the role's.
	Claim
	Cluster string `json:"cluster"`
	Role    string `json:"role"`
	Name    string `json:"name"`
	Index   int    `json:"index"`
	// Trigger is the digest of the member_triggers entry that the machine was taken under.
	Trigger string `json:"trigger,omitempty"`
	// Setup is the digest of the setup that the member is ready with. It is empty while the member is worked on.
	Setup string `json:"setup,omitempty"`
	// Entered is set before setup first runs, and Joined once the member has been ready.
	Entered bool `json:"entered,omitempty"`
	Joined  bool `json:"joined,omitempty"`
	// Installed is set from an install until the first login, which learns HostKey.
	Installed bool   `json:"installed,omitempty"`
	HostKey   string `json:"host_key,omitempty"`
	// Address is the one that inspection saw.
	Address string `json:"address,omitempty"`
}

// Guest is the marker of a member on libvirt. It is written before its volume and its domain exist.
type Guest struct {
	Member
	// URI is the member's own, as typed.
	URI  string `json:"uri,omitempty"`
	Pool string `json:"pool"`
	Base string `json:"base"`
	// VolumeRun and DomainRun are the Run in the claims of those: any other of that name is not the member's.
	VolumeRun string `json:"volume_run,omitempty"`
	DomainRun string `json:"domain_run,omitempty"`
	// Keys are the provider's own, as they were at the install: another operator's must not restart the guest.
	Keys []string `json:"keys,omitempty"`
}
