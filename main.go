// Command terraform-provider-ironic is a Terraform and OpenTofu provider for OpenStack Ironic.
package main

import (
	"context"
	"flag"
	"log"

	framework "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/provider"
)

// version is set by the linker in a release.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run on its own, for a debugger")
	flag.Parse()

	serve := func() framework.Provider { return provider.New(version) }
	err := providerserver.Serve(context.Background(), serve, providerserver.ServeOpts{Address: provider.Address, Debug: *debug})
	if err != nil {
		log.Fatal(err)
	}
}
