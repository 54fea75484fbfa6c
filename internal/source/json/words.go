package json

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"

	"lading/internal/schema"
)

// What members are usually called tells an envelope from a record. Sizes do not:
// they differ from one file of a feed to the next, and the reading must not.
var (
	// wrapperNames say nothing of what they hold.
	wrapperNames = wordSet(`
		aadata bindings body children collection content contents d data dataarray dataset datatable docs documents
		edges elements embedded entries features feed hits items list message nodes objects output payload records
		resp response result results resultset resultsets rows rowset table tables value values`)
	// headerNames are those of a list of columns.
	headerNames = wordSet(`
		colnames cols columnheaders columnmetadata columnnames columns fieldnames fields header headers headings
		meta metadata rowtype schema`)
	// asideWords mark a member whose lists are about the data, and bookkeepingWords one whose value is.
	asideWords = wordSet(`
		aggregations attr coordinates crs debug error errors extensions facet facets head header included includes
		links meta metadata pagination paging params request shards warning warnings`)
	bookkeepingWords = wordSet(`
		after api before code complete context continue copyright count cursor dimension draw duration elapsed etag
		filtered found generated href info jsonrpc kind last limit max message more ms msg next offset ok page pages
		perpage prev previous query range score self size spreadsheet start stat statement status success time timed
		timestamp token took total type url version xmlns`)
	// identityWords end the name of a member that says which thing an object is.
	identityWords = wordSet(`
		email guid id name sku title username uuid`)
	// labelNames are the members that may name a column, the likeliest first.
	labelNames = strings.Fields(`name columnname colname fieldname field column label title text header id key`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func wordsOf(name string) []string { return schema.Words(name[:min(len(name), mostNameBytes)], "") }

func squeezed(name string) string { return strings.Join(wordsOf(name), "") }

func hasWord(name string, set map[string]bool) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return set[word] })
}

func isBookkeeping(name string) bool {
	return hasWord(name, bookkeepingWords) || hasWord(name, asideWords)
}

func isIdentity(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && identityWords[words[len(words)-1]]
}

// labelOf returns the name that an element of a list of columns gives: a
// scalar's text, an object's name, or the levels of a name, joined.
func labelOf(text []byte) (label string, ok bool) {
	var value any
	decoder := stdjson.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return "", false
	}
	levels := []any{value}
	switch value := value.(type) {
	case []any:
		levels = value
	case map[string]any:
		best, bestKey := len(labelNames), ""
		for key, member := range value {
			rank := slices.Index(labelNames, squeezed(key))
			if name, _ := member.(string); name != "" && rank >= 0 && (rank < best || rank == best && key < bestKey) {
				best, bestKey, levels[0] = rank, key, name
			}
		}
	}
	var words []string
	for _, level := range levels {
		switch level.(type) {
		case []any, map[string]any:
			return "", false
		case nil:
		default:
			words = append(words, fmt.Sprint(level))
		}
	}
	label = strings.Join(words, " ")
	return label, len(label) <= mostNameBytes
}
