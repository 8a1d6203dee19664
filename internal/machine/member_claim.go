package machine

import "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"

// SeesUnderWay reports whether another run, such as a second provider alias, is creating the member's role now.
func (o *Owner) SeesUnderWay(member marker.Member) bool { return o.overlaps(member.Claim) }
