package snowflake

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"lading/internal/report"
)

// settings is a connection as Snowflake's own tools find it. The driver reads
// only one of their files, and takes no connection's name.
type settings struct {
	// name is empty where there are only variables.
	name   string
	file   map[string]any
	getenv func(string) string
}

// get returns the first of a setting's spellings that is set: by the
// connection's own variable, else by its file, else by the general variable.
func (s settings) get(keys ...string) string {
	var own, filed, general string
	for _, key := range keys {
		if s.name != "" {
			own = cmp.Or(own, s.getenv(strings.ToUpper("SNOWFLAKE_CONNECTIONS_"+s.name+"_"+key)))
		}
		for spelled, value := range s.file {
			if strings.EqualFold(strings.ReplaceAll(spelled, "_", ""), strings.ReplaceAll(key, "_", "")) {
				filed = cmp.Or(filed, fmt.Sprint(value))
			}
		}
		general = cmp.Or(general, s.getenv(strings.ToUpper("SNOWFLAKE_"+key)))
	}
	return cmp.Or(own, filed, general)
}

func findSettings(name string, getenv func(string) string) (settings, error) {
	s := settings{name: cmp.Or(name, getenv("SNOWFLAKE_DEFAULT_CONNECTION_NAME")), getenv: getenv}
	if s.name == "" && s.get("account") != "" {
		return s, nil
	}
	var config struct {
		Default     string `toml:"default_connection_name"`
		Connections map[string]any
	}
	var connections map[string]any
	folder := settingsFolder(getenv)
	path := filepath.Join(folder, "connections.toml")
	if err := cmp.Or(readTOML(path, &connections), readTOML(filepath.Join(folder, "config.toml"), &config)); err != nil {
		return s, err
	}
	if connections == nil {
		connections, path = config.Connections, filepath.Join(folder, "config.toml")
	}
	s.name = cmp.Or(s.name, config.Default, "default")
	s.file, _ = connections[s.name].(map[string]any)
	if s.file != nil || getenv(strings.ToUpper("SNOWFLAKE_CONNECTIONS_"+s.name+"_ACCOUNT")) != "" {
		return s, nil
	}
	if len(connections) == 0 {
		return s, invalid("there is no Snowflake connection %s: %s has no connections.toml or config.toml that defines any", report.Quote(s.name), folder).
			Try("define it there, name its folder with SNOWFLAKE_HOME, or leave out connection and set SNOWFLAKE_ACCOUNT, SNOWFLAKE_USER and SNOWFLAKE_PRIVATE_KEY_FILE")
	}
	return s, invalid("there is no Snowflake connection %s in %s", report.Quote(s.name), path).
		Try("set connection under load to one of: %s", strings.Join(slices.Sorted(maps.Keys(connections)), ", "))
}

func settingsFolder(getenv func(string) string) string {
	if folder := getenv("SNOWFLAKE_HOME"); folder != "" {
		return expandHome(folder, getenv)
	}
	own := expandHome("~/.snowflake", getenv)
	if _, err := os.Stat(own); err == nil {
		return own
	}
	switch runtime.GOOS {
	case "darwin":
		return expandHome("~/Library/Application Support/snowflake", getenv)
	case "windows":
		return expandHome("~/AppData/Local/snowflake", getenv)
	}
	return filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), expandHome("~/.config", getenv)), "snowflake")
}

func expandHome(path string, getenv func(string) string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), rest)
	}
	return path
}

// readTOML takes a missing file for an empty one. It leaves out the parser's message, which may quote a secret.
func readTOML(path string, into any) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return invalid("cannot read Snowflake's connections: %w", err).Try("check the file's permissions")
	}
	if err = toml.Unmarshal(text, into); err == nil {
		return nil
	}
	var syntax toml.ParseError
	errors.As(err, &syntax)
	failure := invalid("this is not TOML that defines connections").At("", int64(syntax.Position.Line)).Try("put text in quotes, under a heading such as [prod]")
	failure.File = path
	return failure
}

func invalid(format string, args ...any) *report.Error {
	return report.Setup.Errorf("invalid_connection", format, args...)
}
