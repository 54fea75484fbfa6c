package cli

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"lading/internal/bucket"
	"lading/internal/setting"
)

// addHeaderFlag completes a command that reads files, and whose Args is set. A header is most often a secret, so
// no error shows any of it. It is checked before the arguments are, which may be its pieces if it was not quoted.
func (a *app) addHeaderFlag(command *cobra.Command) {
	var lines []string
	command.Flags().StringArrayVar(&lines, string(setting.Header), nil,
		"send `'NAME: VALUE'` with the request for an https URL; ${VAR} in it is that variable; repeatable")
	checkArgs := command.Args
	command.Args = func(command *cobra.Command, args []string) (err error) {
		if a.header, err = parseHeaders(lines); err != nil {
			return err
		}
		if len(lines) > 0 {
			if err := checkHeadersApply(args); err != nil {
				return err
			}
		}
		return checkArgs(command, args)
	}
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%s takes an HTTP header as 'NAME: VALUE', in quotes; for a file's header, see %s",
				setting.Header, setting.HeaderRow)
		}
		value, err := withVariables(value)
		switch value = strings.TrimSpace(value); {
		case err != nil:
			return nil, err
		case value == "":
			return nil, fmt.Errorf("a %s has no value; put the whole of 'NAME: VALUE' in quotes", setting.Header)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the value of a %s has a line break or another control character", setting.Header)
		case bucket.IsOwnHeader(name):
			return nil, fmt.Errorf("%s cannot give %s, which Lading sets itself", setting.Header, name)
		}
		header.Add(name, value)
	}
	return header, nil
}

// withVariables fills in each ${NAME}. Any other dollar sign is a secret's own.
func withVariables(text string) (_ string, err error) {
	text = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[len("${") : len(reference)-len("}")]
		value := os.Getenv(name)
		if value == "" {
			err = fmt.Errorf("a %s needs the variable %s, which is not set", setting.Header, name)
		}
		return value
	})
	return text, err
}

func checkHeadersApply(args []string) error {
	if !slices.ContainsFunc(args, bucket.IsWebURL) {
		return fmt.Errorf("%s applies only to a file at an https:// URL, and none is named", setting.Header)
	}
	for _, arg := range args {
		if bucket.IsWebURL(arg) && !bucket.KeepsSecrets(arg) {
			return fmt.Errorf("%s would cross the network unencrypted to %s; use https://", setting.Header, nameOf(arg))
		}
	}
	return nil
}
