package load

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"lading/internal/target"
)

// kin says how an earlier load's file stands to this one, which has the same base name.
type kin int

const (
	// unrelated files are told apart by their path columns, or by folders that both names give.
	unrelated kin = iota
	// sibling files are in one tree, or in folders that differ only in a number, such as 2024 and 2025.
	sibling
	// stranger files are at two paths, and either may be a copy of the other.
	stranger
	// doubtful files may be one file or two.
	doubtful
	// sameAsTyped is for a load that recorded only a relative path, which leads to this file from here.
	sameAsTyped
	samePath
)

// kinOf compares the paths. For a doubtful load it says why, in a clause.
func (j *job) kinOf(held target.Entry) (_ kin, doubt string) {
	here, there := j.File.Path, held.Place()
	sameFolder := filepath.IsAbs(here) && path.Base(here) == path.Base(there) && isSameFolder(here, there)
	switch {
	case held.Path == "" && !isRooted(there) && (here == there || sameFolder):
		return sameAsTyped, ""
	case here == there || filepath.IsAbs(there) && sameFolder:
		return samePath, ""
	case held.PathValuesDiffer(j.origin.PathValues):
		return unrelated, ""
	case !isRooted(there) && endsWith(here, there):
		return doubtful, "that load did not record its folder"
	case !isRooted(here) && endsWith(there, here):
		return doubtful, "this file comes without its folder"
	case !isRooted(here) || !isRooted(there):
		return unrelated, ""
	case strings.HasPrefix(here, "http") && withoutQuery(here) == withoutQuery(there):
		return doubtful, "their URLs differ only after the ?"
	case j.Within != "" && strings.HasPrefix(there, strings.TrimSuffix(here, j.Within)):
		return sibling, ""
	case withoutDigits(here) == withoutDigits(there):
		return sibling, ""
	case !isGone(there):
		return stranger, ""
	case j.Drop != nil && held.Drop != nil && j.Drop.Name == held.Drop.Name: // the watched folder has moved
		return samePath, ""
	}
	return doubtful, "that file is no longer there, and may have been moved"
}

func isRooted(place string) bool { return filepath.IsAbs(place) || strings.Contains(place, "://") }

// endsWith reports whether a path could be a relative one, as seen from some folder.
func endsWith(whole, relative string) bool {
	for strings.HasPrefix(relative, "../") {
		relative = relative[len("../"):]
	}
	if strings.HasPrefix(whole, "http") {
		whole = withoutQuery(whole)
	}
	return strings.HasSuffix("/"+whole, "/"+relative)
}

func isSameFolder(file, other string) bool {
	one, err := os.Stat(filepath.Dir(file))
	two, otherErr := os.Stat(filepath.Dir(other))
	return err == nil && otherErr == nil && os.SameFile(one, two)
}

func isGone(place string) bool {
	_, err := os.Stat(place)
	return filepath.IsAbs(place) && errors.Is(err, fs.ErrNotExist)
}

func withoutQuery(place string) string {
	place, _, _ = strings.Cut(place, "?")
	return place
}

func withoutDigits(place string) string {
	return strings.Join(strings.FieldsFunc(place, unicode.IsDigit), "0")
}
