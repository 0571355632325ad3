package environ

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMerge(t *testing.T) {
	base := []string{"A=1", "AB=2", "C=3", "A=4"}
	env := Merge(base, []string{"C", "D=a=b", "AB="})
	assert.Equal(t, []string{"A=4", "D=a=b", "AB="}, env)
	assert.Equal(t, "a=b", Get(env, "D"))
	assert.Equal(t, []string{"A=1", "AB=2", "C=3", "A=4"}, base)
}
