package report

// Failure is the part of a receipt that says why it failed. The zero value says that it did not.
type Failure struct {
	// Error is the whole message, and ErrorDetail its parts.
	Error       string `json:"error,omitempty"`
	ErrorDetail *Error `json:"error_detail,omitempty"`
}

// FailureOf returns the failure that an error is.
func FailureOf(e *Error) Failure { return Failure{e.Error(), e} }

// In returns the failure spelled in a voice.
func (f Failure) In(v Voice) Failure {
	if f.ErrorDetail == nil {
		return f
	}
	return FailureOf(f.ErrorDetail.In(v))
}
