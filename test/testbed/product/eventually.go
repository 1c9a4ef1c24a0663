package product

import "scrim/test/testbed/must"

// Eventually repeats a check until it passes.
var Eventually = must.Eventually
