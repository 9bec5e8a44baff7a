package webhooks

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// draft7 is the schema of schemas. An event type's own is only ever data to it, so no
// $ref there is followed.
var draft7 = sync.OnceValue(func() *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	// Patterns are in JavaScript's dialect, and are never run here.
	anything := regexp.MustCompile("")
	compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return anything, nil })
	return compiler.MustCompile("http://json-schema.org/draft-07/schema")
})

func checkSchemas(schemas map[string]json.RawMessage) error {
	size := 0
	for _, schema := range schemas {
		size += len(schema)
	}
	if len(schemas) > MaxSchemaVersions || size > MaxSchemasBytes {
		return invalidf("schemas", "may have %d versions, of %d bytes in all", MaxSchemaVersions, MaxSchemasBytes)
	}
	for version, text := range schemas {
		if err := uidWord.check("schemas", version); err != nil {
			return err
		}
		schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err == nil && depthOf(schema) > MaxSchemaDepth {
			return invalidf("schemas", "version %s may be nested %d deep", version, MaxSchemaDepth)
		} else if err == nil {
			err = draft7().Validate(schema)
		}
		if err != nil {
			return invalidf("schemas", "version %s is not a JSON Schema of draft 7: %.500s", version, strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	return nil
}

func depthOf(value any) (depth int) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			depth = max(depth, depthOf(inner))
		}
	case []any:
		for _, inner := range value {
			depth = max(depth, depthOf(inner))
		}
	default:
		return 0
	}
	return depth + 1
}
