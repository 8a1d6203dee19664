package baremetal

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/stretchr/testify/require"
)

func jsonText(text string) types.Dynamic { return types.DynamicValue(types.StringValue(text)) }

// Markers on running machines hold this digest: if it changes, they are reinstalled.
func TestTheDigestIsStable(t *testing.T) {
	const stored = `{"deploy_steps":[{"args":{},"interface":"deploy","priority":"80","step":"s"}],` +
		`"instance_info":{"image_source":"a","root_gb":"50"},"metadata":{"on":"true"},"network_data":{"links":[]},` +
		`"node":"n","user_data":"u","user_data_url":"http://h","user_data_wo_version":2}`
	settings := installation{
		InstanceInfo: jsonText(`{"image_source": "a", "root_gb": 50, "unset": null}`), NetworkData: jsonText(`{"links": []}`),
		Metadata: jsonText(`{"on": true}`), DeploySteps: jsonText(`[{"interface": "deploy", "step": "s", "priority": 80}]`),
		UserData: types.StringValue("u"), UserDataURL: types.StringValue("http://h"), UserDataWOVersion: types.Int64Value(2),
		UserDataWO: types.StringValue("never hashed"), UserDataURLCACert: types.StringValue("no reinstall"),
	}
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(stored)))
	require.Equal(t, want, settings.digest(t.Context(), "n"))

	settings.InstanceInfo = jsonText(`{"root_gb": "50", "image_source": "a"}`)
	require.Equal(t, want, settings.digest(t.Context(), "n"))
}

func TestEmptySettingsHaveTheDigestOfNone(t *testing.T) {
	empty := installation{Metadata: jsonText("{}"), DeploySteps: jsonText(""), UserData: types.StringValue("")}
	require.Equal(t, installation{}.digest(t.Context(), "n"), empty.digest(t.Context(), "n"))
}
