package load

import (
	"context"

	"lading/internal/part"
	"lading/internal/source"
	"lading/internal/target"
)

// carrier takes the good rows of a pass to a load.
type carrier interface {
	NewLane() source.Lane
	// deliver ends the rows. It returns the manifest to publish, and how many rows the load was given.
	deliver() (_ part.Manifest, rows int64, _ error)
	abandon()
}

// newCarrier streams the rows where the load allows it, and otherwise writes parts.
func newCarrier(ctx context.Context, load target.Load) (carrier, error) {
	stream, err := target.StreamOf(ctx, load)
	switch {
	case err != nil:
		return nil, err
	case stream == nil:
		return newParts(ctx, load, load.Columns()), nil
	}
	return streamed{stream}, nil
}

type streamed struct{ stream target.Stream }

func (s streamed) NewLane() source.Lane { return s.stream.NewLane() }

func (s streamed) deliver() (part.Manifest, int64, error) {
	return part.Manifest{}, s.stream.Rows(), nil
}

// abandon leaves it to the load, which ends its stream when it is closed.
func (streamed) abandon() {}
