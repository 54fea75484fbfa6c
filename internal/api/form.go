package api

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"mime/multipart"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/upload"
)

const (
	fileField   = "file"
	fileIDField = "fileId"
	// formAllowance is how much of a body may be boundaries and fields before its length alone refuses it.
	formAllowance = 64 << 10
	fieldBytes    = 1 << 20
	mostFields    = 200
)

// neverEmpty are the fields that, taken as left out, would have a script's file go elsewhere or be read otherwise.
var neverEmpty = []string{"table", "connectionId", "mode", "delimiter", "recipe"}

// form is what a multipart body brought. Its fields may come before or after its file.
type form struct {
	upload           *state.Upload
	fileID           string
	changes, options changes
	fieldBytes       int
}

func brokenForm(err error) error {
	return invalidRequest("the body is not a whole multipart form: %v", err).Try("send it again, as curl does with -F file=@sales.csv")
}

// read streams the file to the store. After an error, f.upload is what there is to discard.
func (f *form) read(ctx context.Context, uploads *upload.Store, limit int64) error {
	x := exchangeOf(ctx)
	if x.request.ContentLength-formAllowance > limit {
		return tooLarge(limit)
	}
	x.request.Body = patientBody{x.request.Body, x.control}
	parts, err := x.request.MultipartReader()
	if err != nil {
		return brokenForm(err)
	}
	for range mostFields {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a form that was cut short
			return f.gatherOptions()
		case err != nil:
			return brokenForm(err)
		case part.FormName() != fileField:
			err = f.readField(part)
		case f.upload != nil:
			err = invalidRequest("the form has more than one file").Try("send each in a request of its own")
		case part.FileName() == "" && part.Header.Get("Content-Type") == "":
			err = invalidRequest("the field %s holds text, not a file", fileField).Try("send the file's content, as curl does with -F file=@sales.csv")
		default:
			f.upload, err = uploads.Create(ctx, state.NewID(), baseName(part.FileName()), state.UnknownSize)
			if err == nil {
				err = uploads.Append(ctx, f.upload, &cappedFile{part, limit, tooLarge(limit)})
			}
		}
		if err != nil {
			return err
		}
	}
	return invalidRequest("the form has more than %d fields", mostFields)
}

func (f *form) readField(part *multipart.Part) error {
	text, err := io.ReadAll(io.LimitReader(part, fieldBytes+1))
	if err != nil {
		return brokenForm(err)
	}
	name := part.FormName()
	if f.fieldBytes += len(text); f.fieldBytes > fieldBytes {
		return invalidRequest("the form's fields, up to %s, have more than %d bytes", report.Quote(name), fieldBytes).Try("put the file in the field %s", fileField)
	}
	if len(text) == 0 && slices.Contains(neverEmpty, name) {
		return invalidRequest("the field %s is empty", name).Try("give it a value or leave it out; curl's -F cuts a value at a semicolon, and --form-string does not")
	}
	if name == fileIDField {
		f.fileID = string(text)
		return nil
	}
	if kind, known := kindOfField[Settings](name); known {
		return f.changes.set(name, kind, string(text))
	}
	if kind, known := kindOfField[Options](name); known {
		return f.options.set(name, kind, string(text))
	}
	return invalidRequest("there is no field %s", report.Quote(name)).Try("use %s, or a name from Settings or Options in /openapi.json; they are in camelCase", fileField)
}

// set takes text and truth values as they are, a list as JSON or one item a field, and all else as JSON.
func (c changes) set(name string, kind reflect.Kind, text string) error {
	switch {
	case kind == reflect.Slice:
		earlier, _ := decode[[]string](string(c[name])) // it was stored here
		items, err := decode[[]string](text)
		if err != nil || items == nil {
			if items = []string{text}; name == "key" || name == "sourceColumns" {
				items = strings.Split(text, ",") // as --key does
			}
		}
		text = mustJSON(append(earlier, items...))
	case c[name] != nil:
		return invalidRequest("the field %s is given twice", name)
	case name == "recipe" && !utf8.ValidString(text):
		return invalidRequest("the field %s is not UTF-8 text", name).Try("save the recipe as UTF-8")
	case kind == reflect.String:
		text = mustJSON(text)
	case kind == reflect.Bool:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return invalidRequest("the field %s must be true or false, and is %s", name, report.Quote(text))
		}
		text = mustJSON(value)
	case !json.Valid([]byte(text)):
		return invalidRequest("the field %s must be JSON, such as 3 or {\"a\": \"b\"}, and is %s", name, report.Quote(text))
	}
	c[name] = []byte(text)
	return nil
}

// gatherOptions puts the options that were fields of their own with the rest.
func (f *form) gatherOptions() error {
	if len(f.options) == 0 {
		return nil
	}
	given, err := decode[changes](string(f.changes["options"]))
	if err != nil {
		return invalidRequest("the field options must be a JSON object")
	}
	all := changes{}
	maps.Copy(all, given)
	maps.Copy(all, f.options)
	f.changes["options"] = []byte(mustJSON(all))
	return nil
}
