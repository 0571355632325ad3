package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"tethermux/authz"
	"tethermux/relay"
)

// User is the Caller of what the user did with a near command. Only near may write it.
const User = "user"

// These are on record for acts of the user's that are no relay request.
const (
	MethodKill   relay.Method = "workspace.kill"
	MethodResume relay.Method = "workspace.resume"
	MethodTmux   relay.Method = "workspace.tmux"
)

// Origin says where a record's event took place, and under which policy.
type Origin struct {
	// Host is as the user named it, and Account is the far user, by the host's word.
	Host    string `json:"host,omitempty"`
	Account string `json:"account,omitempty"`
	// User is the near user.
	User string `json:"user,omitempty"`
	// Policy is a short hash of the policy, which connect, policy and rotate records spell out.
	Policy string `json:"policy,omitempty"`

	rules *authz.Policy
}

// NewOrigin returns the origin of what this process records for a host. policy is nil if the one in force is not known.
func NewOrigin(host, account string, policy *authz.Policy) Origin {
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	origin := Origin{Host: host, Account: account, User: name, rules: policy}
	if policy != nil {
		origin.Policy = PolicyHash(*policy)
	}
	return origin
}

// Under returns the origin with the policy that a host says was in force, unless that is no PolicyHash.
func (o Origin) Under(hash string) Origin {
	if sum, err := hex.DecodeString(hash); err == nil && len(sum) == policyHashSize && hash != o.Policy {
		o.Policy, o.rules = hash, nil
	}
	return o
}

const policyHashSize = 6

// PolicyHash is the same for policies that are the same.
func PolicyHash(policy authz.Policy) string {
	text, _ := json.Marshal(policy)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:policyHashSize])
}

// AppendByUser puts an act of the user's own into the log in dir, which a proxy may be writing too.
// If it returns nil the record is on disk. A record with no Event is an allowed decision.
func AppendByUser(dir string, options Options, origin Origin, r Record) error {
	log, err := Open(dir, options)
	if err != nil {
		return err
	}
	r.Workspace = filepath.Base(dir)
	r.Caller = User
	r.Origin = origin
	if r.Event == "" {
		r.Event = Decision
		r.Decision = Allow
	}
	if err := log.Append(r); err != nil {
		return errors.Join(err, log.Close())
	}
	err = log.Sync()
	if err != nil {
		_ = log.Append(r.Refused(err)) // If the disk still fails, this record is lost too.
	}
	return errors.Join(err, log.Close())
}
