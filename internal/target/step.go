package target

// Step is one way in which a load reshaped its file, and what it made of the rows.
type Step struct {
	Name string `json:"step"`
	// RowsBefore counts the records that were exploded, or the good rows that the query was given.
	RowsBefore int64 `json:"rows_before"`
	// RowsAfter counts the rows that the step made, good and bad.
	RowsAfter int64 `json:"rows_after"`
}

// The names of steps, in the order in which they are taken.
const (
	StepExplode = "explode"
	StepSelect  = "select"
)
