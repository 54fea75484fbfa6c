package query

import (
	"lading/internal/report"
	"lading/internal/source/typed"
)

// Stream returns the rows for a load. The caller still closes the result.
func (r *Result) Stream() typed.Stream {
	stream := typed.Stream{Columns: r.Columns, Batches: r.Batches()}
	for _, i := range r.AsText {
		name := r.Columns[i].Name
		stream.Notes = append(stream.Notes, report.Infof("kept_as_text",
			"Column %s has a type that no table holds, such as an interval or a time in nanoseconds, so it is text "+
				"with every digit. For another type, cast it in the query.", name).At(name, 0))
	}
	return stream
}
