package mockapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func post(key, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/v1/messages?beta=true", strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	response := httptest.NewRecorder()
	Handler(Team("report")).ServeHTTP(response, request)
	return response
}

func TestOnlyTheDummyKeyIsAccepted(t *testing.T) {
	assert.Equal(t, http.StatusUnauthorized, post("another", "{}").Code)
	assert.Equal(t, http.StatusBadRequest, post(Key, "{").Code)
}

func TestTeamObeysTheLastOrder(t *testing.T) {
	const used = `{"role":"assistant","content":[{"type":"tool_use","name":"Bash"}]}`
	user := func(text string) string { return `{"role":"user","content":"` + text + `"}` }
	for want, messages := range map[string][]string{
		"mock:teammate b":  {user("mock:run a"), used, user("mock:spawn a b")},
		"order run is":     {user("mock:run a"), used},
		"2 orders so far":  {user("mock:hang"), user("mock:count")},
		"report a":         {user("mock:teammate a")},
		"a has finished":   {user("mock:teammate a"), used},
		"shutdown-17@a":    {user("mock:teammate a"), used, user("please, shutdown-17@a")},
		"shutdown_request": {user("mock:dismiss a")},
	} {
		body := `"tools":[{"name":"Bash"}],"messages":[` + strings.Join(messages, ",") + `]}`
		whole := post(Key, "{"+body).Body.String()
		require.True(t, json.Valid([]byte(whole)), whole)
		assert.Contains(t, whole, want)

		stream := post(Key, `{"stream":true,`+body).Body.String()
		assert.Contains(t, stream, want)
		for line := range strings.Lines(stream) {
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				assert.True(t, json.Valid([]byte(data)), data)
			}
		}
	}
}
