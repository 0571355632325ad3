package authz_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/relay"
)

func TestOpenURLNeedsAUserToAsk(t *testing.T) {
	owner := authz.Owner{Workspace: relay.NewWorkspaceID()}
	request := relay.NewRequest("1", owner.Workspace, relay.NoSurface, relay.OpenURL{URL: "https://example.com"})
	assert.Nil(t, authz.Check(authz.DefaultPolicy(), owner, authz.Call{Request: request, CanAsk: true}))
	for want, change := range map[string]func(*authz.Policy, *authz.Call){
		"nobody is attached": func(_ *authz.Policy, c *authz.Call) { c.Detached = true },
		"can be asked":       func(_ *authz.Policy, c *authz.Call) { c.CanAsk = false },
		"open_urls is off":   func(p *authz.Policy, _ *authz.Call) { p.OpenURLs = "" },
		"deny_methods":       func(p *authz.Policy, _ *authz.Call) { p.DenyMethods = []relay.Method{relay.MethodOpenURL} },
	} {
		policy := authz.DefaultPolicy()
		call := authz.Call{Request: request, CanAsk: true}
		change(&policy, &call)
		denial := authz.Check(policy, owner, call)
		require.NotNil(t, denial, want)
		assert.Contains(t, denial.Message, want)
	}
}

func TestListedHosts(t *testing.T) {
	policy := authz.Policy{OpenHosts: []string{"Claude.com", "*.github.com", "*"}}
	for host, want := range map[string]bool{
		"claude.com": true, "a.b.github.com": true, "github.com": false, "evilgithub.com": false, "a.claude.com": false, "claude.com.evil": false,
	} {
		assert.Equal(t, want, policy.ListsHost(host), host)
	}
}

func TestUploadsAreTheUsersAlone(t *testing.T) {
	assert.Nil(t, authz.CheckUpload(authz.DefaultPolicy()))
	assert.NotNil(t, authz.CheckUpload(authz.Policy{Uploads: authz.UploadOff}))
	assert.NotNil(t, authz.CheckUpload(authz.Policy{Uploads: authz.UploadImages, DenyMethods: []relay.Method{relay.MethodUpload}}))
	asked := relay.Decode([]byte(`{"id":"1","method":"desk.upload"}`))
	assert.Contains(t, authz.Check(authz.DefaultPolicy(), authz.Owner{}, authz.Call{Request: asked, CanAsk: true}).Message, "there is no method")
}
