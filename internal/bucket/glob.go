package bucket

import (
	"context"
	"iter"
	"slices"
	"strings"

	"lading/internal/glob"
	"lading/internal/report"
)

// IsPattern reports whether a key has wildcards.
func IsPattern(key string) bool { return strings.ContainsAny(key, glob.Wildcards) }

// Glob yields the objects that match a pattern, as package glob means it, in key order.
func (b *Bucket) Glob(ctx context.Context, pattern string) iter.Seq2[Object, error] {
	if !glob.Valid(pattern) {
		return func(yield func(Object, error) bool) {
			yield(Object{}, report.Data.Errorf(CodeBadLocation, "%s is not a valid pattern", b.URL(pattern)).
				Try(`close each [ with ], or put \ before it`))
		}
	}
	fixed := pattern
	if at := strings.IndexAny(pattern, glob.Wildcards); at >= 0 {
		fixed = pattern[:at]
	}
	rest := pattern[len(fixed):]
	var enter func(string) bool
	if strings.Contains(rest, "/") || rest == "**" {
		enter = func(folder string) bool { return mayHoldMatches(pattern, folder) }
	}
	return b.list(ctx, fixed, enter, func(key string) bool {
		return !strings.HasSuffix(key, "/") && glob.Match(pattern, key)
	})
}

// mayHoldMatches takes a folder's key, which ends in a slash.
func mayHoldMatches(pattern, folder string) bool {
	steps, depth := strings.Split(pattern, "/"), strings.Count(folder, "/")
	if slices.Contains(steps[:min(depth, len(steps))], "**") {
		return true
	}
	return depth < len(steps) && glob.Match(strings.Join(steps[:depth], "/"), strings.TrimSuffix(folder, "/"))
}
