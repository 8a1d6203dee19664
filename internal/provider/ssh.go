package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type sshModel struct {
	User           string `tfsdk:"user"`
	Port           int    `tfsdk:"port"`
	PrivateKey     string `tfsdk:"private_key"`
	KnownHostsFile string `tfsdk:"known_hosts_file"`
	HostKeyPolicy  string `tfsdk:"host_key_policy"`
	JumpHost       string `tfsdk:"jump_host"`
	ConfigFile     string `tfsdk:"config_file"`
}

func sshAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "The [SSH settings](guides/libvirt-connections.md#ssh) for hypervisors and hosts. These settings override ssh_config. " +
			"Settings in a libvirt URI, or in a role's `ssh`, override these.",
		Attributes: map[string]schema.Attribute{
			"user": text("The user to log in as. By default the user from ssh_config, or else the local user."),
			"port": schema.Int64Attribute{
				CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.Between(1, 65535)}, MarkdownDescription: "The SSH port. " +
					"By default the port from ssh_config, or else 22.",
			},
			"private_key": schema.StringAttribute{
				Optional: true, Sensitive: true, Validators: values.BlankOr(values.Parses(ssh.ParsePrivateKey)),
				MarkdownDescription: "The text of a private key that has no passphrase. By default the provider tries the SSH agent's keys and the usual key files.",
			},
			"known_hosts_file": text("The file of trusted host keys. If set, no other file is read. " +
				"By default the files that ssh_config names, or else `~/.ssh/known_hosts` and the system's file."),
			"host_key_policy": text("What to do with an unknown host key: `strict` refuses the host, and `accept-new` records the key. A changed key is always refused. "+
				"By default the provider follows `StrictHostKeyChecking` in ssh_config, or else uses `strict`.", values.OneOf(ssh.Strict, ssh.AcceptNew)...),
			"jump_host": text("The jump host, as `[user@]host[:port]`. Join several hosts with commas, or use `none` to connect directly. By default `ProxyJump` from ssh_config.",
				values.Parses(ssh.ParseJumpHosts)...),
			"config_file": text("The ssh_config file to read, or `none` to read no file. By default `~/.ssh/config`."),
		},
	}
}

func (m model) sshConfig(ctx context.Context, diags *diag.Diagnostics) ssh.Config {
	var block sshModel
	diags.Append(m.SSH.As(ctx, &block, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true, UnhandledUnknownAsEmpty: true})...)
	return ssh.Config{
		User:           strings.TrimSpace(block.User),
		Port:           block.Port,
		PrivateKey:     strings.TrimSpace(block.PrivateKey),
		KnownHostsFile: strings.TrimSpace(block.KnownHostsFile),
		HostKeyPolicy:  values.Lower(block.HostKeyPolicy),
		JumpHost:       strings.TrimSpace(block.JumpHost),
		ConfigFile:     strings.TrimSpace(block.ConfigFile),
	}
}
