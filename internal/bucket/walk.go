package bucket

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
)

// walk is store.list for a store that has real folders. children returns, in any order,
// what one folder has under a prefix.
func walk(
	ctx context.Context, prefix string, enter func(string) bool, children func(prefix string) ([]Object, error),
) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		found, err := children(prefix)
		if err = errors.Join(err, ctx.Err()); err != nil {
			yield(Object{}, err)
			return
		}
		slices.SortFunc(found, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
		for _, child := range found {
			switch {
			case enter == nil || !strings.HasSuffix(child.Key, "/"):
				if !yield(child, nil) {
					return
				}
			case enter(child.Key):
				for object, err := range walk(ctx, child.Key, enter, children) {
					if !yield(object, err) || err != nil {
						return
					}
				}
			}
		}
	}
}
