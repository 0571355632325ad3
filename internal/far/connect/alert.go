package connect

import (
	"errors"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
)

// tryAlert gives the host's command a test alert, in the environment that a workspace would have.
func tryAlert(s *link.Stream, rules alert.Rules) (none link.Empty, err error) {
	if len(rules.HostCommand) == 0 {
		return none, errors.New("there is no command")
	}
	env := login.ReadProfile(s.Context(), places.BinDir(), "", launch.Spec{}).Env
	lead, err := login.Resolve(launch.Spec{Program: rules.HostCommand[0], Args: rules.HostCommand[1:]}, env)
	if err != nil {
		return none, err
	}
	event := alert.Test().Event("doctor", rules.Host, nil)
	return none, alert.Run(s.Context(), lead.Argv, environ.Merge(lead.Env, event.Environment()), event)
}
