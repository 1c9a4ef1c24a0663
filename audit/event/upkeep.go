package event

// Actions on the log itself.
const (
	// Exported records that events were copied out.
	Exported Action = "audit.exported"
	// Pruned records that the events before an index now live in an archive.
	Pruned Action = "audit.pruned"
	// Recovered records that a damaged store was rebuilt.
	Recovered Action = "audit.recovered"
	// Lost stands where events are missing for good.
	Lost Action = "audit.lost"
)

// System is the principal of what Scrim does on its own.
const System = "scrim"
