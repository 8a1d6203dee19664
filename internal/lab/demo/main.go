// Command demo shows a deploy, a recovery and a destroy on the lab. With -stay it only starts the lab.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

//go:embed main.tf
var configuration string

func main() {
	cli := flag.String("cli", "terraform", "the terraform or tofu to run")
	stay := flag.Bool("stay", false, "leave the lab up until Ctrl-C")
	flag.Parse()
	if err := run(*cli, *stay); err != nil {
		log.Fatal(err)
	}
}

type demo struct {
	lab.Workspace
	ironic *lab.Ironic
	proxy  *lab.Proxy
}

func run(cli string, stay bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	say("Starting a real Ironic, with simulated hardware")
	ironic, err := lab.StartIronic(ctx, lab.IronicOptions{})
	if err != nil {
		return err
	}
	defer ironic.Close()
	d := demo{ironic: ironic, proxy: lab.NewProxy(ironic.URL)}
	d.proxy.Start()
	defer d.proxy.Close()

	d.Workspace = lab.Workspace{CLI: cli, Dir: filepath.Join(ironic.Dir, "workspace"), Env: []string{"IRONIC_ENDPOINT=" + d.proxy.URL}}
	if d.CLIConfig, err = lab.BuildProvider(ctx, filepath.Join(ironic.Dir, "provider")); err != nil {
		return err
	}
	if err := os.Mkdir(d.Dir, 0o700); err != nil {
		return err
	}
	if err := d.Write("main.tf", lab.Requirements+"\n"+configuration); err != nil {
		return err
	}
	if !stay {
		return d.show(ctx)
	}

	say("The lab is up. In another terminal:")
	fmt.Printf("  export TF_CLI_CONFIG_FILE=%s IRONIC_ENDPOINT=%s\n  cd %s\n  %s apply\n\n", d.CLIConfig, d.proxy.URL, d.Dir, cli)
	fmt.Println("Edit main.tf there, or use a folder of your own. No init is needed. Ctrl-C here ends the lab and removes that folder.")
	<-ctx.Done()
	return nil
}

func say(heading string) { fmt.Printf("\n==> %s\n\n", heading) }

func (d demo) show(ctx context.Context) error {
	const recovered = "-var=spare_state=manageable"
	cli := func(args ...string) func() error {
		return func() error {
			cmd := d.Command(ctx, append([]string{args[0], "-no-color"}, args[1:]...)...)
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			return cmd.Run()
		}
	}
	nodes := func() error { return d.printNodes(ctx) }
	for _, step := range []struct {
		heading string
		run     func() error
	}{
		{"Enrolling four machines and deploying three, two of which fail their first deploy", cli("apply", "-auto-approve", "-compact-warnings")},
		{"Another tool deploys the fourth machine, and fails", func() error { return d.ironic.Move(ctx, "spare", "active", "deploy failed") }},
		{"What Ironic says", nodes},
		{`The plan for target_state = "manageable": its route, and its warning`, cli("plan", recovered, "-out=recovery.plan")},
		{"Applying that plan", cli("apply", "-compact-warnings", "recovery.plan")},
		{"What Ironic says", nodes},
		{"The next plan is empty", cli("plan", recovered, "-detailed-exitcode")},
		{"Destroying", cli("destroy", recovered, "-auto-approve", "-compact-warnings")},
		{"What Ironic says", nodes},
	} {
		say(step.heading)
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.heading, err)
		}
	}
	say(fmt.Sprintf("Done, with %d requests to Ironic. To try your own HCL: make lab", len(d.proxy.Requests(""))))
	return nil
}

func (d demo) printNodes(ctx context.Context) error {
	answer, err := d.ironic.Do(ctx, http.MethodGet, "nodes/detail?sort_key=name", nil)
	nodes, _ := answer["nodes"].([]any)
	fmt.Printf("  %d nodes\n", len(nodes))
	for _, item := range nodes {
		node := item.(lab.Object)
		history := node["driver_internal_info"].(lab.Object)
		fmt.Printf("  %-9s %-14s deploys: %v  cleans: %v\n", node["name"], node["provision_state"], history["sim_deploy_count"], history["sim_clean_count"])
	}
	return err
}
