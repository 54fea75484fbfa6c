package input

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// localPath is the Path of a local file. A link to a file is a path of its own,
// as latest.csv is, whatever it leads to today.
func localPath(name string) (string, error) {
	folder, base := filepath.Split(name)
	if !filepath.IsAbs(folder) {
		working, err := filepath.Abs(".")
		if err != nil {
			return "", err
		}
		folder = working + string(filepath.Separator) + folder // not cleaned, since .. may follow a link
	}
	folder, err := filepath.EvalSymlinks(folder)
	return escapeInvalid(filepath.ToSlash(filepath.Join(folder, base))), err
}

// escapeInvalid keeps names apart that differ only in bytes which JSON cannot hold.
func escapeInvalid(name string) string {
	var valid strings.Builder
	for i, r := range name {
		if _, size := utf8.DecodeRuneInString(name[i:]); r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&valid, "%%%02X", name[i])
		} else {
			valid.WriteRune(r)
		}
	}
	return valid.String()
}

// WebPath is the Path of a URL with this name. The query may hold a secret, so it has only a digest of that.
func WebPath(name, query string) string {
	if query == "" {
		return name
	}
	return fmt.Sprintf("%s?%.6x", name, sha256.Sum256([]byte(query)))
}

// Spellings returns the paths whose end may describe a file of this name: its whole
// path with no link followed, and that path without a compression's extension.
func Spellings(name string, local bool) []string {
	if local {
		name, _ = filepath.Abs(name) // Open has found the working folder already
	} else if web, err := url.Parse(name); err == nil && strings.HasPrefix(web.Scheme, "http") {
		name = web.Host + web.Path
	}
	name = escapeInvalid(filepath.ToSlash(name))
	if ext := filepath.Ext(name); slices.Contains(compressionExtensions, strings.ToLower(ext)) {
		return []string{name, strings.TrimSuffix(name, ext)}
	}
	return []string{name}
}

// Spellings is the function of that name, followed by the path of the file inside a zip. A pipe has none.
func (f *File) Spellings(ctx context.Context) []string {
	if f.Path == "" {
		return nil
	}
	paths := Spellings(f.Name, f.path != "")
	c, err := f.content(ctx, false)
	if err != nil { // a workbook, or a fault that reading reports
		return paths
	}
	defer c.release()
	if c.container == inZip {
		paths = append(paths, paths[0]+"/"+escapeInvalid(strings.ReplaceAll(c.storedName, `\`, "/")))
	}
	return paths
}
