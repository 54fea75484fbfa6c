package remote

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/report"
)

// VetJSON returns a Form's Vet for a type of JSON that keeps one value for each name, and makes
// a float of any number that is not exact in it. What is not JSON at all is left for the warehouse to refuse.
func VetJSON(typeName string, exact func(number string) bool) func(*array.String) (int, string) {
	return func(documents *array.String) (row int, problem string) {
		var text strings.Reader
		var decoder jsontext.Decoder
		for row := range documents.Len() {
			text.Reset(documents.Value(row))
			for decoder.Reset(&text); ; {
				token, err := decoder.ReadToken()
				if errors.Is(err, jsontext.ErrDuplicateName) {
					return row, "an object that repeats a name, where " + typeName + " has room for one value"
				} else if err != nil {
					break
				}
				if token.Kind() == '0' && !exact(token.String()) && !survivesAsFloat(token.String()) {
					return row, fmt.Sprintf("the number %s, which %s would round", report.Quote(token.String()), typeName)
				}
			}
		}
		return 0, ""
	}
}

// survivesAsFloat reports whether a number equals the shortest spelling of the float nearest to it.
func survivesAsFloat(number string) bool {
	if len(number) <= floatDigits && !strings.ContainsAny(number, "eE") {
		return true
	}
	float, err := strconv.ParseFloat(number, 64)
	shortest := strconv.FormatFloat(float, 'g', -1, 64)
	if err != nil || shortest == number {
		return err == nil
	}
	given, ok := new(big.Rat).SetString(number)
	kept, _ := new(big.Rat).SetString(shortest)
	return ok && given.Cmp(kept) == 0
}
