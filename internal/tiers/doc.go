// Package tiers says which tests each make target runs: tiers.txt lists them, and run.sh runs them.
package tiers
