// Package cluster holds the schemas, plans and diagnostics of roles, and of what describes their hosts.
package cluster

import (
	"context"
	"math"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type attributes = map[string]schema.Attribute

func whole(description string, least, most int64) schema.Int64Attribute {
	return schema.Int64Attribute{
		Optional: true, CustomType: values.WholeNumber, MarkdownDescription: description, Validators: []validator.Int64{int64validator.Between(least, most)},
	}
}

func textSet(description string, validators ...validator.String) schema.SetAttribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: description,
		Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(validators...)},
	}
}

func script(description string) schema.StringAttribute {
	return attribute.Text(description, values.Check(values.CheckScript)...)
}

func userData(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description, Validators: values.Check(values.CheckScript)}
}

func observedNames(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

var (
	label     = values.Matching(`^[A-Za-z0-9]([\w-]{0,54}[A-Za-z0-9])?$`, "at most 56 letters, digits, hyphens and underscores")
	groupName = values.Matching(`^[A-Za-z_][\w-]*$`, "letters, digits, hyphens and underscores")
	variables = []validator.Map{
		mapvalidator.KeysAre(values.Check(checkVariable)...), mapvalidator.ValueStringsAre(values.Check(values.CheckScript)...), mapvalidator.SizeAtMost(1000),
	}
)

func (*roleResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: 1,
		MarkdownDescription: "A group of machines that are set up alike, and changed in batches, with a failure budget and an optional quorum. " +
			"The members are Ironic nodes (`baremetal`), libvirt guests (`libvirt`), or existing hosts (neither). " +
			"See [Roles and rollouts](../guides/roles.md) and [Scripts of a role](../guides/role-scripts.md).",
		Attributes: permit.AddAttributes(lifecycle.AddAttributes(attributes{
			"cluster": attribute.RequiredText("The cluster's name. A change replaces the role, which erases its nodes or guests, unless you set `previous_id`.", label...),
			"name":    attribute.RequiredText("The role's name within its cluster. A change replaces the role, which erases its nodes or guests, unless you set `previous_id`.", label...),
			"previous_id": attribute.Text("The role's old `<cluster>/<name>`. Set this to [rename the role](../guides/roles.md#renaming-a-role) and keep its machines.",
				values.BlankOr(values.Parses(parseID))...),
			"domain": attribute.Text("A DNS domain, which makes each member's FQDN `<member>.<cluster>.<domain>`. "+
				"If `domain` is unset, or if a member's name has a dot, the FQDN is the member's name.",
				values.BlankOr(values.Parses(blueprint.ParseHostname))...),
			"groups": textSet("The parent groups of the role's own group, `<name>_nodes`, in the [Ansible inventory](../functions/ansible_inventory.md).", groupName...),
			"vars":   attribute.TextMap("Ansible variables for every member. Scripts do not get these: use `variables` for scripts."),

			"size": whole("The number of members, which are named `<name>-01`, `<name>-02` and so on. Set either `size` or `instances`.", 0, values.MaxHosts),
			"instances": schema.MapNestedAttribute{
				Optional: true, MarkdownDescription: "The members, keyed by hostname. Removing a key removes only that member.",
				NestedObject: schema.NestedAttributeObject{Attributes: instanceAttributes()},
				Validators:   []validator.Map{mapvalidator.SizeAtMost(values.MaxHosts), mapvalidator.NoNullValues(), mapvalidator.KeysAre(values.Parses(parseMemberName)...)},
			},
			"baremetal": schema.SingleNestedAttribute{Optional: true, Attributes: bareMetalAttributes(), MarkdownDescription: "Set this to deploy the members on [Ironic nodes](../guides/role-pools.md)."},
			"libvirt":   schema.SingleNestedAttribute{Optional: true, Attributes: libvirtAttributes(), MarkdownDescription: "Set this to create the members as [libvirt guests](../guides/role-guests.md)."},

			"ssh": schema.SingleNestedAttribute{Optional: true, Attributes: sshAttributes(), MarkdownDescription: "How to [log in to the members](../guides/role-scripts.md#logging-in). " +
				"These settings override the provider's `ssh`."},
			"bootstrap": script("A script that [starts the cluster](../guides/role-scripts.md#starting-a-cluster-and-joining-it). " +
				"It runs once in the role's life, for the first member, before any `setup`. The files that the script writes into `$OUTPUT_DIR` become `outputs`."),
			"before_join": script("A script that prepares a new or reinstalled member's join, for example by creating a token. " +
				"It runs before that member's `setup`, except for the member that starts the cluster. " +
				"The member's `setup` finds in `$INPUT_DIR` the files that this script writes into `$OUTPUT_DIR`."),
			"undrain": script("A script that puts a drained member back into service, once the member passes `check` again."),
			"run_on": attribute.TextMap("[Where each script runs](../guides/role-scripts.md#where-scripts-run), keyed by the script's name: `member`, `peer` (another member that is ready), `local` (where Terraform runs), or an address as `[user@]host[:port]`. " +
				"By default `before_join` and `evict` run on a peer, and the other scripts run on the member."),
			"variables": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: variables, MarkdownDescription: "[Environment variables](../guides/role-scripts.md#variables) for the scripts. " +
					"Plans and errors show the values, so put secrets in `environment`.",
			},
			"setup": script("A script that sets a member up. " +
				"It runs for each new or retried member, and again for all members when `setup`, `variables` or `environment` changes. The script must be safe to run again. " +
				"To [ask for a reboot](../guides/role-scripts.md#rebooting), the script creates the file `$REBOOT_FILE`."),
			"check": script("A script that tests a member's health. It runs after `setup`, a reboot or maintenance, and is repeated until it exits 0. " +
				"The next batch waits until then."),
			"drain": script("A script that takes a ready member out of service. " +
				"It runs before the member is reinstalled, serviced, restarted or rebooted, and when the member enters `maintenance`. " +
				"If the script fails, the member is left as it is."),
			"teardown": script("A script that runs before a member is removed or replaced. If the script fails, the member is left as it is."),
			"evict": script("A script that runs instead of `teardown` for a member that the plan showed as unreachable, or whose node is in a failed state. " +
				"The script gets the variables of the member that is leaving, such as `MEMBER_NAME`."),
			"environment": schema.MapAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType, Validators: variables, MarkdownDescription: "Secret environment variables for the scripts. " +
					"The values are masked in errors, and are stored in the Terraform state.",
			},
			"environment_wo": schema.MapAttribute{
				Optional: true, Sensitive: true, WriteOnly: true, ElementType: types.StringType, Validators: variables,
				MarkdownDescription: "Like `environment`, but write-only: the values stay out of the Terraform state, and out of the digest in each member's marker. " +
					"Scripts do not get these variables during a refresh or a destroy, because Terraform does not pass them then.",
			},
			"environment_wo_version": whole("Change this number to run `setup` again with the current `environment_wo`.", math.MinInt64, math.MaxInt64),

			"serial": schema.DynamicAttribute{
				Optional: true, Validators: []validator.Dynamic{serialCheck{}},
				MarkdownDescription: "The [batch sizes](../guides/roles.md#batch-sizes), as in Ansible: a number, a percentage, or a list of numbers and percentages whose last entry repeats. " +
					"By default all new members are added in one batch, and existing members change in batches of `[\"1\", \"10%\"]`.",
			},
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The [failure budget](../guides/roles.md#the-failure-budget): the percentage of members that may be failed or unreachable without failing the apply. " +
					"By default the provider's `max_fail_percentage`, or else 0.",
			},
			"quorum": attribute.Flag("Keep a [majority of the members healthy](../guides/roles.md#quorum). " +
				"After the first rollout, members change one at a time, and only while a majority stays healthy. `serial` is ignored."),
			"limit": textSet("The names of the only members that an apply may change. If unset, an apply may change every member. " +
				"With an empty set, it changes no member."),
			"skip": textSet("The names of members that an apply does not touch, and that the failure budget does not count. " +
				"A destroy skips these members too, if you have applied `skip` first."),
			"member_triggers": attribute.TextMap("Any text, keyed by a member's name. " +
				"Adding or changing an entry replaces that member, which erases the disks of its node or guest."),
			"reboot_trigger": attribute.Text("Change this text to [reboot the members](../guides/role-scripts.md#rebooting) in batches. " +
				"Each member is drained, rebooted, checked and undrained. A member that is added in the same apply is not rebooted."),
			"maintenance": textSet("The names of members to [take out of service](../guides/role-scripts.md#maintenance). Each member is drained once. " +
				"After that, applies leave the member alone, and the failure budget does not count it. When you remove a name, `check` and `undrain` run for that member."),
			"refresh_check": attribute.Flag("Run `check` at every refresh too. If a member fails the check, the plan retries that member."),
			"wait_for_cloud_init": attribute.Flag("On a newly installed machine, [wait for cloud-init](../guides/role-scripts.md#waiting-for-cloud-init) to finish before any script runs, and fail the member if cloud-init has failed. " +
				"On by default."),
			"deletion_protection": permit.Protection(),
			"timeouts":            attribute.Durations(roleTimeouts),

			"id": attribute.Observed("The role's id: `<cluster>/<name>`."),
			"members": schema.MapNestedAttribute{
				Computed: true, MarkdownDescription: "The members, keyed by name.",
				NestedObject: schema.NestedAttributeObject{Attributes: permit.AddAttributes(attributes{
					"fqdn":       attribute.Observed("The member's fully qualified domain name."),
					"address":    attribute.Observed("The address at which the member is reached. Null while the member has no machine."),
					"port":       schema.Int64Attribute{Computed: true, MarkdownDescription: "The member's SSH port, if `instances` sets one."},
					"vars":       schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The member's Ansible variables: the role's `vars`, overridden by the member's own."},
					"machine_id": attribute.Observed("The UUID of the member's Ironic node or libvirt domain."),
					"node_name":  attribute.Observed("The name of the member's Ironic node."),
					"image": attribute.Observed("The image that the member runs. For a node, this is `image_source` without credentials or a query string. " +
						"For a guest, this is the base volume."),
					"status":     attribute.Observed("The member's status: `ready`, `pending`, `failed` or `unreachable`."),
					"last_error": attribute.Observed("Why the member is failed or unreachable."),
				})},
			},
			"outputs": schema.MapAttribute{
				Computed: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "The contents of the files that `bootstrap` wrote into `$OUTPUT_DIR`, keyed by file name. " +
					"Null until `bootstrap` has succeeded.",
			},
			"ready_members":    observedNames("The names of the ready members, except those that are drained for `maintenance`."),
			"degraded_members": observedNames("The names of the failed and unreachable members."),
			"rollout": observedNames("The [batches of the rollout](../guides/roles.md#reading-a-plan), in order. " +
				"After the apply, the value stays until the next plan that changes the role."),
		})),
	}
}

func sshAttributes() attributes {
	return attributes{
		"user": attribute.Text("The user to log in as, such as the image's default user."),
		"port": whole("The SSH port of members that have no `port`.", 1, 65535),
		"private_key": schema.StringAttribute{
			Optional: true, Sensitive: true, Validators: values.BlankOr(values.Parses(ssh.ParsePrivateKey)),
			MarkdownDescription: "The text of a private key that has no passphrase. " +
				"Unlike the provider's `private_key`, this key is stored in the Terraform state, because a refresh and a destroy need it.",
		},
		"jump_host": attribute.Text("The jump host, as `[user@]host[:port]`. Join several hosts with commas, or use `none` to connect directly.", values.Parses(ssh.ParseJumpHosts)...),
		"become": attribute.Flag("Run the scripts and `reboot` as root, with `sudo -n`. Local scripts never run with sudo. " +
			"If unset, sudo is used only on members where the role has [found the image's user](../guides/role-scripts.md#finding-the-images-user) by itself."),
	}
}

func instanceAttributes() attributes {
	return attributes{
		"address": attribute.Text("The IP address or hostname at which to reach the member. "+
			"For a guest, this is the IPv4 address of the first NIC: a static address if the NIC has `cidr`, or else an address from DHCP. "+
			"On a libvirt network, the provider reserves the address in DHCP.", values.BlankOr(values.Parses(values.ParseAddress))...),
		"port": whole("The member's SSH port.", 1, 65535),
		"vars": attribute.TextMap("Ansible variables for this member, which override the role's `vars`."),
		"node": attribute.Text("The name or UUID of the Ironic node to deploy the member on. If unset, the member takes a node from the pool. A change replaces the member.", values.BlankOr(identity.NamesNode)...),
		"adopt": attribute.Flag("[Take over `node` while it keeps running](../guides/role-pools.md#adopting-running-machines), without cleaning or deploying it. " +
			"The node may come from a deployment or a role that you have removed from the Terraform state."),
		"uri": attribute.Text("The libvirt URI of the guest's hypervisor. By default the provider's `libvirt_uri`. A change replaces the member.",
			values.BlankOr(values.Parses(libvirt.ParseURI))...),
		"extra_addresses": textSet("A guest's static addresses for the NICs after the first. Each address goes to the NIC whose `cidr` contains the address.", values.Parses(blueprint.ParseIPv4)...),
		"vifs":            attribute.VIFs(),
		"user_data":       userData("User data for this member, in place of the role's user data."),
		"network_data": attribute.Text("The member's network configuration, as JSON text. For a node, use the format of OpenStack's `network_data.json`. "+
			"For a guest, use cloud-init's network configuration.", values.Parses(parseNetworkData)...),
	}
}

func bareMetalAttributes() attributes {
	return attributes{
		"resource_class": attribute.Text("The resource class of the nodes in the [pool](../guides/role-pools.md#the-pool). " +
			"If any member has no `node`, set `resource_class` or `candidate_nodes`."),
		"traits":          textSet("Traits that a node of the pool must have."),
		"candidate_nodes": textSet("The names or UUIDs of the nodes that the pool is limited to. Changing the pool does not move existing members.", identity.NamesNode...),
		"instance_info": schema.DynamicAttribute{
			Required: true, Validators: values.CheckObject(values.NoMasks), MarkdownDescription: "The image and its settings, as in `ironic_deployment`.",
		},
		"user_data": userData("The user data for each member's config drive. The provider also puts the member's hostname on the config drive."),
		"user_data_template": schema.StringAttribute{
			Optional: true, Sensitive: true, Validators: values.Check(checkTemplate),
			MarkdownDescription: "A [template](../guides/role-pools.md#templates) of each member's user data, which can use values from the member's node. " +
				"Set either `user_data` or `user_data_template`.",
		},
		"network_data_template": attribute.Text("A [template](../guides/role-pools.md#templates) of each member's `network_data.json`.", values.Check(checkTemplate)...),
		"deploy_steps": schema.DynamicAttribute{
			Optional: true, Validators: values.ParsesDocument(shape.ParseSteps), MarkdownDescription: "Extra deploy steps, as in `ironic_deployment`.",
		},
		"firmware": attribute.Firmware("The firmware of each component, as in `ironic_node`. A new member's node is flashed by cleaning, before the deploy. " +
			"Ready members are [drained, serviced, checked and undrained in batches](../guides/firmware.md#rolling-them-over-a-role). " +
			"Servicing restarts a member, and keeps its disks."),
		"bios_settings": schema.DynamicAttribute{
			Optional: true, Validators: values.ParsesDocument(shape.ParseBIOS), MarkdownDescription: "BIOS settings, as in `ironic_node`. " +
				"A change is rolled out in the same way as `firmware`.",
		},
		"spread_by": attribute.Text("A node field to [spread the members over](../guides/role-pools.md#spreading-members-over-racks), such as `extra.rack`. "+
			"Each new member takes a free node with the value that the fewest members have so far.",
			values.BlankOr(values.Parses(role.ParseField))...),
		"address_from": attribute.Text("The node field that holds each member's [address](../guides/role-pools.md#addresses), such as `extra.address`.", values.BlankOr(values.Parses(role.ParseField))...),
		"on_undeploy_failure": attribute.Text("What happens if a member's node cannot be undeployed, as with a [dead BMC](../guides/role-pools.md#a-dead-machine). "+
			"`error` (the default) fails the apply. `abandon` leaves the node in maintenance, with its disks not erased, and continues the rollout.", values.OneOf("error", "abandon")...),
		"max_attempts": whole("How many times one apply tries a deploy, a clean or a service on one node. 3 by default.", 1, 100),
		"max_spares":   whole("How many spare nodes a member may try in one apply. A member takes a spare from the pool when its node has failed every attempt. 2 by default.", 0, 100),
		"on_change": attribute.Text("What a change to the image, user data, network data, templates or deploy steps does to existing members. "+
			"`rebuild` (the default) reinstalls each member, which overwrites its root disk. "+
			"`replace` removes each member, which erases its disks, and adds the member again. `ignore` leaves existing members as they are.", values.OneOf("rebuild", "replace", "ignore")...),
	}
}
