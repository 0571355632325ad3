package authz

import "time"

// Rate is a token bucket that holds one second's calls. The zero value is full.
// It is not safe for concurrent use.
type Rate struct {
	spent float64
	last  time.Time
}

// Take reports whether a call at now is within the rate, and counts it if so.
func (r *Rate) Take(now time.Time, perSecond int) bool {
	limit := float64(perSecond)
	if elapsed := now.Sub(r.last); elapsed > 0 {
		r.spent = max(0, r.spent-elapsed.Seconds()*max(0, limit))
	}
	r.last = now
	if r.spent+1 > limit {
		return false
	}
	r.spent++
	return true
}
