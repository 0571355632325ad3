package wire

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachKindAndFeatureHasItsOwnValue(t *testing.T) {
	homes := map[string]string{"Kind": "kind.go", "Feature": "feature.go"}
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	names := map[string]string{} // by value
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) == 0 {
				continue
			}
			typ, ok := spec.Type.(*ast.Ident)
			if !ok || homes[typ.Name] == "" || strings.HasSuffix(path, "_test.go") {
				continue
			}
			name := spec.Names[0].Name
			assert.Equal(t, homes[typ.Name], path, "the file of %s", name)
			value, ok := spec.Values[0].(*ast.BasicLit)
			require.True(t, ok, "%s must be a literal", name)
			assert.Empty(t, names[value.Value], "%s has the same value", name)
			names[value.Value] = name
		}
	}
	assert.Equal(t, "KindHello", names["1"])
	assert.Equal(t, "FeatureRules", names[`"rules"`])
}
