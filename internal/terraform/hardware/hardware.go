// Package hardware holds the data sources that tell which machines and conductors there are, and what they are made of.
package hardware

import "github.com/hashicorp/terraform-plugin-framework/datasource"

// DataSources lists them.
func DataSources() []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &nodeSource{} },
		func() datasource.DataSource { return &nodesSource{} },
		func() datasource.DataSource { return &driversSource{} },
		func() datasource.DataSource { return &inventorySource{} },
		func() datasource.DataSource { return &introspectionSource{} },
	}
}
