package api

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	tt "lading/internal/target/targettest"
)

func TestTheManualRuns(t *testing.T) {
	s, folder := serve(t), t.TempDir()
	page, err := os.ReadFile("../../docs/api.md")
	s.Must(err)
	s.Must(os.CopyFS(filepath.Join(folder, "examples"), os.DirFS("../../examples")))

	// Each run of expectations becomes a mark in the output, which ends the text that it is about.
	const mark = "=== expect ==="
	expectations := regexp.MustCompile(`(?m)(^# → .*\n)+`)
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script += string(block[1])
	}
	shell := exec.Command("sh", "-ec", expectations.ReplaceAllLiteralString(script, "echo '"+mark+"'\n"))
	shell.Dir, shell.Env = folder, append(os.Environ(), "LADING_URL="+s.URL, "no_proxy=*")
	output, err := shell.CombinedOutput()
	wanted := expectations.FindAllString(script, -1)
	if err != nil || len(wanted) < 10 {
		t.Fatalf("%v, with %d expectations\n%s", err, len(wanted), output)
	}
	for i, got := range strings.Split(string(output), mark)[:len(wanted)] {
		for line := range strings.Lines(wanted[i]) {
			if want := strings.TrimSpace(strings.TrimPrefix(line, "# → ")); !strings.Contains(got, want) {
				t.Errorf("the manual promises %s in:\n%s", want, got)
			}
		}
	}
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
