package recipe

import _ "embed" // for Schema

// Schema is the JSON Schema of a Document, for editors. Parse also takes a few spellings that it does not.
//
//go:embed recipe.schema.json
var Schema []byte
