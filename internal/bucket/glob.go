package bucket

import (
	"context"
	"iter"
	"path"
	"strings"

	"lading/internal/report"
)

const wildcards = `*?[\`

// IsPattern reports whether a key has wildcards.
func IsPattern(key string) bool { return strings.ContainsAny(key, wildcards) }

// Glob yields the objects that match a pattern, in key order. The wildcards are
// those of path.Match, and ** between slashes stands for any number of folders.
func (b *Bucket) Glob(ctx context.Context, pattern string) iter.Seq2[Object, error] {
	if _, err := path.Match(pattern, ""); err != nil {
		return func(yield func(Object, error) bool) {
			yield(Object{}, report.Data.Errorf(CodeBadLocation, "%s is not a valid pattern", b.URL(pattern)).
				Try(`close each [ with ], or put \ before it`))
		}
	}
	fixed := pattern
	if at := strings.IndexAny(pattern, wildcards); at >= 0 {
		fixed = pattern[:at]
	}
	rest, segments := pattern[len(fixed):], strings.Split(pattern, "/")
	shallow := !strings.Contains(rest, "/") && rest != "**"
	return b.list(ctx, fixed, shallow, func(key string) bool {
		return !strings.HasSuffix(key, "/") && match(segments, strings.Split(key, "/"))
	})
}

func match(pattern, key []string) bool {
	switch {
	case len(pattern) == 0 || len(key) == 0:
		return len(pattern) == len(key)
	case pattern[0] == "**":
		return len(pattern) == 1 || match(pattern[1:], key) || match(pattern, key[1:])
	}
	matched, _ := path.Match(pattern[0], key[0]) // Glob has checked the syntax
	return matched && match(pattern[1:], key[1:])
}
