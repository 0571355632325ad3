package wire

import "slices"

// Feature names something that a daemon can do beyond the first release. A daemon skips the frames
// that it does not know, so near asks only for what the daemon has listed.
type Feature string

// Features is a daemon's list. It is empty for one of the first release.
type Features []Feature

// Has reports whether the daemon listed the feature.
func (list Features) Has(feature Feature) bool { return slices.Contains(list, feature) }

// The features.
const (
	// FeatureRecovery is a daemon that outlives a panic, and says so with KindWarning.
	FeatureRecovery Feature = "recovery"
	// FeatureRules is a daemon that takes KindRules.
	FeatureRules Feature = "rules"
	// FeatureAgents is a daemon that keeps agent state, and serves side connections.
	FeatureAgents Feature = "agents"
)
