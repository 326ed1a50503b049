// Package e2e tests Baton as people use it: the built program, a real engine,
// real git repositories, and agents that are shell scripts.
//
// The tests build cmd/baton once. To save that link while working on them, set
// BATON_TEST_BIN to the absolute path of a binary that is already built.
package e2e
