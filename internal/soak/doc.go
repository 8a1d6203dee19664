// Package soak holds seeded scenarios that mix changes of a configuration with faults, against the real servers.
// ARCHITECTURE.md has the rules that they check.
package soak
