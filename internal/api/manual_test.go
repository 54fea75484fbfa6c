package api

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

func TestTheManualRuns(t *testing.T) {
	testenv.RunManual(t, "api.md", "LADING_URL="+serve(t).URL, "no_proxy=*")
}

func TestTheManualAndTheReferenceNameEveryRouteAndSetting(t *testing.T) {
	s := serve(t)
	page := string(tt.Must(os.ReadFile("../../docs/api.md")))
	var reference struct {
		Paths map[string]map[string]struct{ Parameters []struct{ Name string } }
	}
	described := s.Get("//openapi.json").Is(200)
	s.Must(json.Unmarshal([]byte(described.Body), &reference))
	for path := range reference.Paths {
		path = strings.TrimPrefix(path, prefix)
		if !strings.Contains(page, path+"`") && !strings.Contains(page, "`"+strings.TrimPrefix(path, "/tables/{name}")+"`") {
			t.Errorf("the manual lacks %s", path)
		}
	}
	for field := range reflect.TypeFor[Settings]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(page, "`"+name+"`") {
			t.Errorf("the manual lacks the setting %s", name)
		}
	}
	for _, route := range []string{
		"post /files/upload", "post /files/{id}/import", "post /connections/{id}/file",
		"post /tables/{name}/undo", "post /tables/{name}/alter", "delete /tables/{name}",
		"put /tables/{name}/recipe",
	} {
		method, path, _ := strings.Cut(route, " ")
		if !slices.Contains(reference.Paths[prefix+path][method].Parameters, struct{ Name string }{"tableVersion"}) {
			t.Errorf("%s changes a table, and takes no version", route)
		}
	}
	described.Is(200, "components.schemas.Undo.properties.loadId.type=string",
		"paths./api/v1/files/{id}/preview.post.requestBody.content.application/json.schema.$ref=#/components/schemas/Settings")
}
