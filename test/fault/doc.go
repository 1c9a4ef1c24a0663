// Package fault tests Scrim under faults and under load, as real processes.
// The short forms run with all other tests; docs/operations.md has the commands
// for the long ones. They need Linux.
package fault
