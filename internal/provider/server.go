package provider

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/origin"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// originKey is a stored format. It is the key of private state that holds the URL of a resource's server.
const originKey = "origin"

type protocol interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// server puts an origin.Check around each refresh and apply, so that no resource can forget it.
// It also gives progress_file to applies and actions, and so to nothing else.
type server struct {
	protocol
	progress *progress.File
}

// NewServer returns the provider as Terraform calls it.
func NewServer(version string) tfprotov6.ProviderServer {
	p := &ironicProvider{version: version}
	return server{shortcut{providerserver.NewProtocol6(p)().(protocol), p}, &p.progress}
}

func (s server) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	return s.protocol.InvokeAction(progress.To(ctx, s.progress), req)
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	ctx, check := origin.NewCheck(ctx, recordedOrigin(req.Private), idsIn(req.CurrentState))
	resp, err := s.protocol.ReadResource(ctx, req)
	if err == nil && !isNull(resp.NewState) {
		resp.Private = withOrigin(resp.Private, check.URL(!hasError(resp.Diagnostics)))
	}
	return resp, err
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	ctx, check := origin.NewCheck(ctx, recordedOrigin(req.PlannedPrivate), idsIn(req.PriorState))
	resp, err := s.protocol.ApplyResourceChange(progress.To(ctx, s.progress), req)
	if failure := s.progress.Err(); failure != nil && err == nil {
		resp.Diagnostics = append(resp.Diagnostics, &tfprotov6.Diagnostic{
			Severity: tfprotov6.DiagnosticSeverityWarning, Summary: "progress_file cannot be written", Detail: failure.Error() + ". The apply has continued without writing its progress. " +
				"Correct the file's path or permissions.",
		})
	}
	if err == nil && !isNull(resp.NewState) {
		// A create that fails and still has a state has made something on this server.
		resp.Private = withOrigin(resp.Private, check.URL(isNull(req.PriorState) || !hasError(resp.Diagnostics)))
	}
	return resp, err
}

func (s server) MoveResourceState(ctx context.Context, req *tfprotov6.MoveResourceStateRequest) (*tfprotov6.MoveResourceStateResponse, error) {
	resp, err := s.protocol.MoveResourceState(ctx, req)
	if err == nil {
		resp.TargetPrivate = withOrigin(resp.TargetPrivate, recordedOrigin(req.SourcePrivate))
	}
	return resp, err
}

func hasError(diagnostics []*tfprotov6.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d *tfprotov6.Diagnostic) bool { return d.Severity == tfprotov6.DiagnosticSeverityError })
}

func isNull(state *tfprotov6.DynamicValue) bool {
	if state == nil {
		return true
	}
	null, _ := state.IsNull() // the framework reports a state that is malformed
	return null
}

// uuidText matches Ironic's IDs, and Keystone's, which have no dashes.
var uuidText = regexp.MustCompile(`[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}`)

// idsIn needs no schema: both encodings of a state hold its texts as they are.
func idsIn(state *tfprotov6.DynamicValue) func() []string {
	return func() []string {
		if state == nil {
			return nil
		}
		return uuidText.FindAllString(string(state.MsgPack)+string(state.JSON), -1)
	}
}

// privateState is the framework's encoding: each key holds JSON text.
type privateState map[string][]byte

// recordedOrigin is "" for a state from before origins were recorded.
func recordedOrigin(private []byte) (url string) {
	var keys privateState
	if json.Unmarshal(private, &keys) != nil || json.Unmarshal(keys[originKey], &url) != nil {
		return ""
	}
	return url
}

func withOrigin(private []byte, url string) []byte {
	keys := privateState{}
	if url == "" || len(private) > 0 && json.Unmarshal(private, &keys) != nil {
		return private
	}
	keys[originKey], _ = json.Marshal(url) // neither can fail on text
	private, _ = json.Marshal(keys)
	return private
}
