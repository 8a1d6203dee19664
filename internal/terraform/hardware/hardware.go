// Package hardware holds the data sources that tell what machines and conductors are made of.
package hardware

import "github.com/hashicorp/terraform-plugin-framework/datasource"

// DataSources lists them.
func DataSources() []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &driversSource{} },
		func() datasource.DataSource { return &inventorySource{} },
		func() datasource.DataSource { return &introspectionSource{} },
	}
}
