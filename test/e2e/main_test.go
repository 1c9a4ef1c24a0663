// Package e2e tests the built binary as its users drive it.
package e2e

import (
	"testing"

	"scrim/test/testbed/product"
)

func TestMain(m *testing.M) { product.Main(m) }
