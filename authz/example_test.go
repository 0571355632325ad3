package authz_test

import (
	"fmt"

	"tethermux/authz"
	"tethermux/relay"
)

func ExampleCheck() {
	owner := authz.Owner{
		Workspace: relay.NewWorkspaceID(),
		Surfaces:  map[relay.SurfaceID]relay.SurfaceID{relay.Lead: relay.NoSurface, 1: relay.Lead},
	}
	for _, pane := range []relay.SurfaceID{1, 9} {
		call := authz.Call{Caller: relay.Lead, Request: relay.NewRequest("r1", owner.Workspace, pane, relay.Close{})}
		if denial := authz.Check(authz.DefaultPolicy(), owner, call); denial != nil {
			fmt.Println(denial.Code, denial.Message)
		} else {
			fmt.Println("the lead may close", pane)
		}
	}
	// Output:
	// the lead may close %1
	// remote_relay_surface_denied %9 is not an open pane of this workspace
}
