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
		Optional:            true,
		MarkdownDescription: "How to log in with SSH. It overrides ssh_config, and a URI overrides it.",
		Attributes: map[string]schema.Attribute{
			"user": text("By default ssh_config's, or else the local user."),
			"port": schema.Int64Attribute{
				CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.Between(1, 65535)}, MarkdownDescription: "By default ssh_config's, or else 22.",
			},
			"private_key": schema.StringAttribute{
				Optional: true, Sensitive: true, Validators: values.BlankOr(values.Parses(ssh.ParsePrivateKey)),
				MarkdownDescription: "The text of a key with no passphrase. By default the agent's keys and the usual key files.",
			},
			"known_hosts_file": text("The only file of host keys to trust. By default ssh_config's, or else `~/.ssh/known_hosts` and the system's."),
			"host_key_policy": text("`strict` refuses an unknown host, and `accept-new` records its key. A changed key is always refused. "+
				"By default as ssh_config's `StrictHostKeyChecking` says, or else `strict`.", values.OneOf(ssh.Strict, ssh.AcceptNew)...),
			"jump_host": text("`[user@]host[:port]`, several joined by commas, or `none`. By default ssh_config's `ProxyJump`.",
				values.Parses(ssh.ParseJumpHosts)...),
			"config_file": text("The ssh_config to read, or `none`. By default `~/.ssh/config`."),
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
