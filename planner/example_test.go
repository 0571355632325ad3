package planner_test

import (
	"fmt"

	"tethermux/planner"
	"tethermux/relay"
)

// The request's command is no part of what runs on the near side.
func ExampleMake() {
	snapshot := planner.Snapshot{
		Workspace: "0123456789abcdef0123456789abcdef", NextSurface: 4, PTY: true,
		Executable: "/usr/bin/tethermux", Socket: "/tmp/proxy",
	}
	split := relay.Split{Launch: relay.Launch{Command: []string{"make test"}}}
	plan, denial := planner.Make(snapshot, relay.NewRequest("r1", snapshot.Workspace, relay.Lead, split))
	if denial != nil {
		fmt.Println(denial)
		return
	}
	fmt.Println(plan.Bridge.Argv()[:8])
	// Output:
	// [/usr/bin/tethermux ssh-pty-attach --socket /tmp/proxy --workspace 0123456789abcdef0123456789abcdef --surface %4]
}
