// Package acceptance runs the real terraform and tofu, with the built provider,
// against the lab. Run it with make test or make test-all: a missing server or CLI is a failure.
package acceptance
