// Package benchmark measures the provider beside the tools that it replaces. make bench runs it.
package benchmark
