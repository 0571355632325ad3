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
	// FeatureLead is a daemon that tells its Purpose, keeps a lead that fails, and can start it again.
	FeatureLead Feature = "lead"
	// FeatureResume is a daemon that follows Open.Input, Open.Pipe and Open.Received.
	FeatureResume Feature = "resume"
	// FeatureServers is a daemon that has private servers.
	FeatureServers Feature = "servers"
	// FeaturePacing is a daemon that, after a KindFlow, bounds what its views have in flight
	// together, and asks which of them are in view.
	FeaturePacing Feature = "pacing"
	// FeatureCompression is a daemon that follows Flow.Compress.
	FeatureCompression Feature = "compression"
)

// The features that each name a kind of stream.
const (
	// FeatureDial joins the stream to a TCP connection to the Address in its header.
	FeatureDial Feature = "dial"
	// FeatureListeners sends []Listener as JSON, and ends.
	FeatureListeners Feature = "listeners"
	// FeatureWatchPort ends once nothing on the host listens on the port in its header.
	FeatureWatchPort Feature = "watch-port"
	// FeatureUploads has an Upload as its header. Near sends the file's bytes and ends its
	// data. Once far has the whole file, it answers with the path.
	FeatureUploads Feature = "uploads"
)
