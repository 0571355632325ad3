package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/agents"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
)

const (
	blocked = agentstate.Blocked
	done    = agentstate.Done
	idle    = agentstate.Idle
)

func TestNoCommandRunsWhoseOwnIDWasNotGivenAYes(t *testing.T) {
	const requests = 7
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := start(t, fmt.Sprintf("exec claude %d %d", seed, requests))
			var mu sync.Mutex
			var allowed, taken []string
			var answerers sync.WaitGroup
			for answerer := range uint64(2) {
				answerers.Go(func() {
					random := rand.New(rand.NewPCG(seed, answerer))
					for len(r.did()) < requests && r.ctx.Err() == nil {
						// Each acts on what it saw a moment ago.
						prompt := r.Status().Prompt
						time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
						if prompt == nil {
							continue
						}
						choice := random.IntN(2)
						if choice == 0 {
							mu.Lock()
							allowed = append(allowed, prompt.Input)
							mu.Unlock()
						}
						if r.set.Answer(r.ctx, agents.Answer{Prompt: prompt.ID, Choice: []string{agent.Yes, agent.No}[choice]}) == nil {
							mu.Lock()
							taken = append(taken, []string{"ran ", "refused "}[choice]+prompt.Input)
							mu.Unlock()
						}
					}
				})
			}
			answerers.Wait()
			require.Len(t, r.did(), requests)
			assert.Subset(t, r.did(), taken, "what an answer says was taken, was")
			for _, deed := range r.did() {
				if command, ran := strings.CutPrefix(deed, "ran "); ran {
					assert.Contains(t, allowed, command)
				}
			}
		})
	}
}

func TestADialogThatTakesAnothersPlaceAsTheKeyArrivesIsNotAllowed(t *testing.T) {
	r := start(t, "exec claude ambush 1")
	prompt := r.await(blocked).Prompt
	ctx, cancel := context.WithCancel(r.ctx)
	go func() {
		defer cancel()
		r.until("the key has come", func() bool { return len(r.did()) > 0 })
	}()
	assert.Error(t, r.set.Answer(ctx, agents.Answer{Prompt: prompt.ID, Choice: agent.Yes}))
	assert.Equal(t, []string{"refused urgent-ambush"}, r.did())
}

// queued starts a stand-in that asks for two commands, the second behind the first.
func queued(t *testing.T) (*rig, *agentstate.Prompt) {
	r := start(t, "exec claude queued 2")
	prompt := r.await(blocked).Prompt
	require.Equal(t, "queued-0", prompt.Input)
	return r, prompt
}

func TestAnAnswerJustAfterAPersonsPressesNothing(t *testing.T) {
	r, prompt := queued(t)
	r.press("2")
	assert.ErrorContains(t, r.set.Answer(r.ctx, agents.Answer{Prompt: prompt.ID, Choice: agent.Yes}), "no prompt")
	r.shows("queued-1")
	assert.Equal(t, []string{"refused queued-0"}, r.did())
}

func TestAPersonsKeyJustAfterAnAnswerDoesNotReachTheNextDialog(t *testing.T) {
	r, prompt := queued(t)
	var person sync.WaitGroup
	person.Go(func() {
		r.until("the answer has come", func() bool { return len(r.did()) > 0 })
		r.press("1")
	})
	require.NoError(t, r.set.Answer(r.ctx, agents.Answer{Prompt: prompt.ID, Choice: agent.No}))
	person.Wait()
	require.NoError(t, r.set.Answer(r.ctx, agents.Answer{Prompt: r.await(blocked).Prompt.ID, Choice: agent.No}))
	assert.Equal(t, []string{"refused queued-0", "refused queued-1"}, r.did())
}

func TestForcedTextAtADialogIsAChoiceOrFails(t *testing.T) {
	r, _ := queued(t)
	assert.True(t, r.ShowsPermissionPrompt())
	_, err := r.Send(r.ctx, agents.Text{Text: "2", Enter: true})
	assert.ErrorAs(t, err, new(agents.BlockedError))
	_, err = r.Send(r.ctx, agents.Text{Text: "please do not", Enter: true, Force: true})
	assert.ErrorContains(t, err, "the choice must be")
	_, err = r.Send(r.ctx, agents.Text{Text: "2", Enter: true, Force: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"refused queued-0"}, r.did())
}

func TestAPromptOutlivesItsDaemon(t *testing.T) {
	r, prompt := queued(t)
	data, err := json.Marshal(r.Saved())
	require.NoError(t, err)
	var saved agents.Saved
	require.NoError(t, json.Unmarshal(data, &saved))
	r.Restore(saved)
	require.NoError(t, r.set.Answer(r.ctx, agents.Answer{Prompt: prompt.ID, Choice: agent.Yes}))
	assert.Equal(t, []string{"ran queued-0"}, r.did())
}

func TestAPromptIsSubmittedAloneOrSendFails(t *testing.T) {
	r := start(t, "exec claude")
	r.await(idle)
	r.press("please do not")
	from := r.send("delete it")
	assert.Equal(t, []string{"heard delete it"}, r.did())
	r.shows("❯ please do not")
	met, err := r.Wait(r.ctx, agents.Wait{Until: []agentstate.State{idle}, From: from})
	require.NoError(t, err)
	assert.Equal(t, done, met.Status.State, "done meets a wait for idle")

	from = r.send("/help")
	assert.Equal(t, agentstate.Working, r.Status().State, "the earlier result is stale")
	met, err = r.Wait(r.ctx, agents.Wait{Until: []agentstate.State{idle}, From: from})
	require.NoError(t, err)
	assert.Equal(t, idle, met.Status.State, "it started no turn")

}

func TestNoDraftIsLostToAPrompt(t *testing.T) {
	r := start(t, "claude")
	r.await(agentstate.Idle)
	r.press("!make clean")
	r.shows("!make clean")
	r.send("first")
	r.shows("!make clean")

	r.press("\x13")
	r.shows("draft stashed")
	r.press("a thought")
	r.shows("a thought")
	_, err := r.Send(r.ctx, agents.Text{Text: "second", Enter: true})
	require.ErrorContains(t, err, "would lose another that is stashed")
	r.press("\r")
	r.until("it is heard", func() bool { return len(r.did()) == 2 })
	r.press("\x13")
	r.shows("!make clean")
	assert.Equal(t, []string{"heard first", "heard a thought"}, r.did())
}

func TestAPromptThatStaysInTheBoxFails(t *testing.T) {
	r := start(t, "exec claude")
	r.await(idle)
	_, err := r.Send(r.ctx, agents.Text{Text: "stuck", Enter: true})
	assert.ErrorContains(t, err, "stayed in the input box")
}

func TestAStateEndsWithItsProcess(t *testing.T) {
	r := start(t, "exec sh -i")
	r.send("claude")
	r.await(idle)
	_, _ = r.Send(r.ctx, agents.Text{Text: "/exit", Enter: true})
	r.await(agentstate.Unknown)
	_, err := r.Send(r.ctx, agents.Text{Text: "touch ran", Enter: true})
	assert.ErrorContains(t, err, "Claude Code has ended")

	r.press(`stty sane; sh -c 'printf "\033]7501;state=blocked\a"; sleep 1'` + "\n")
	r.await(blocked)
	r.await(agentstate.Unknown)
}

func TestABellBlocksOnlyAProgramThatWaits(t *testing.T) {
	r := start(t, "exec sh -i")
	r.send(`sleep 1.2; printf '\a'`)
	assert.Equal(t, "rang the bell", r.await(done).Message)
	r.send(`sh -c 'sleep 1.2; printf "\a"; read answer'`)
	r.await(blocked)
	r.press("\r")
	assert.Equal(t, agentstate.Unknown, r.Status().State.Known())
}

func TestARequestThatIsGrantedAtOnceIsNoState(t *testing.T) {
	r := start(t, `say() { printf '\033]7501;app=claude-code:state=%s\a' "$1"; }; say working; say blocked; sleep 0.1; say done; exec cat`)
	r.await(done)
	assert.Equal(t, []agentstate.State{agentstate.Working, done}, r.states())
}

func TestAWaitIsMetByAStateThatHasPassedButNotByAnExit(t *testing.T) {
	r := start(t, `printf '\033]7501;state=done\a\033]7501;state=working\a'; exit 3`)
	_, err := r.Wait(r.ctx, agents.Wait{Until: []agentstate.State{agentstate.Error}})
	assert.ErrorIs(t, err, agents.ErrEnded)
	assert.Equal(t, "exited with status 3", r.Status().Message)
	met, err := r.Wait(r.ctx, agents.Wait{Until: []agentstate.State{done}, From: 1})
	require.NoError(t, err)
	assert.Equal(t, done, met.Status.State)
}

func TestOnlyThePersonsKeyMarksAResultSeen(t *testing.T) {
	r := start(t, `printf '\033]7501;state=done\a'; exec cat`)
	r.await(done)
	require.NoError(t, r.terminal.Type([]byte("x")))
	r.press("\x1b[I")
	assert.Equal(t, done, r.Status().State)
	r.press("x")
	assert.Equal(t, idle, r.Status().State)
}

func TestAMatchIgnoresTheEchoOfWhatWasSent(t *testing.T) {
	for script, sent := range map[string]string{
		"exec sh -i": "read go; echo MARK",
		`echo $; read text; read go; echo "got $text"; exec cat`: "MARK",
	} {
		t.Run(strings.Fields(script)[1], func(t *testing.T) {
			r := start(t, script)
			r.shows("$")
			r.send(sent)
			wait := agents.Wait{Match: regexp.MustCompile(`MARK`)}
			ended, cancel := context.WithCancel(r.ctx)
			cancel()
			_, err := r.Wait(ended, wait)
			assert.ErrorIs(t, err, context.Canceled, r.text())
			r.press("\r")
			_, err = r.Wait(r.ctx, wait)
			assert.NoError(t, err)
		})
	}
}
