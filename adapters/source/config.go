package source

import "scrim/adapters/source/spec"

// Config is one entry under `sources:`.
type Config = spec.Config

// Location holds the keys of one entry under `records:` that depend on the
// type of its source.
type Location = spec.Location
