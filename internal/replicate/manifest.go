package replicate

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

const manifestVersion = 1

// manifest describes a finished run, and is written after its parts. It is
// stored as this JSON: within a version fields may be added, but never renamed
// or given another meaning.
type manifest struct {
	Version int        `json:"version"`
	Export  string     `json:"export"`
	Mode    Mode       `json:"mode"`
	Run     target.Run `json:"run"`
	Source  origin     `json:"source"`
	// Key names the columns that identify a row, where the mode needs them.
	Key     []string      `json:"key,omitempty"`
	Columns schema.Schema `json:"columns"`
	Rows    int64         `json:"rows"`
	Parts   []stagedPart  `json:"parts"`
	// Changes is set under change capture, where Columns are a log's.
	Changes *changeSummary `json:"changes,omitempty"`
	// Checksum is the SHA-256 of the file with zeros in this place.
	Checksum string `json:"checksum"`
}

// origin says what a run read. It holds nothing of the connection.
type origin struct {
	Type   string `json:"type"`
	Table  string `json:"table,omitempty"`
	Cursor string `json:"cursor_column,omitempty"`
	// Rows is the source's own count, in the snapshot that was read, plus the changes that it sent.
	Rows int64     `json:"rows"`
	Time time.Time `json:"time"`
}

// stagedPart is a part in its run's folder.
type stagedPart struct {
	Name            string        `json:"name"`
	Rows            int64         `json:"rows"`
	Bytes           int64         `json:"bytes"`
	SHA256          string        `json:"sha256"`
	Columns         []columnStats `json:"columns"`
	RowGroupOffsets []int64       `json:"row_group_offsets"`
}

// columnStats is part.Stats. An unknown bound is null, unlike an empty one.
type columnStats struct {
	Nulls int64  `json:"nulls"`
	NaNs  int64  `json:"nans,omitempty"`
	Bytes int64  `json:"bytes"`
	Lower []byte `json:"lower"`
	Upper []byte `json:"upper"`
}

// setParts takes finished parts, whose locations are their names in the run's folder.
func (m *manifest) setParts(written part.Manifest) {
	m.Columns, m.Rows, m.Parts = written.Schema, written.Rows(), []stagedPart{}
	content := sha256.New()
	for _, column := range m.Columns {
		fmt.Fprintf(content, "%q %s\n", column.Name, column.Type)
	}
	for _, p := range written.Parts {
		staged := stagedPart{Name: p.Location, Rows: p.Rows, Bytes: p.Bytes, SHA256: p.SHA256, RowGroupOffsets: p.RowGroupOffsets}
		for _, stats := range p.Columns {
			staged.Columns = append(staged.Columns, columnStats(stats))
		}
		m.Parts = append(m.Parts, staged)
		fmt.Fprintln(content, p.SHA256)
	}
	m.Run.Content = hex.EncodeToString(content.Sum(nil))
}

func (s stagedPart) part() part.Part {
	p := part.Part{Rows: s.Rows, Bytes: s.Bytes, SHA256: s.SHA256, RowGroupOffsets: s.RowGroupOffsets}
	for _, stats := range s.Columns {
		p.Columns = append(p.Columns, part.Stats(stats))
	}
	return p
}

func (m *manifest) bytes() (total int64) {
	for _, p := range m.Parts {
		total += p.Bytes
	}
	return total
}

func blankChecksum() string { return strings.Repeat("0", 2*sha256.Size) }

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// encode sets the manifest's Version and Checksum, and returns its file.
func (m *manifest) encode() ([]byte, error) {
	m.Version, m.Checksum = manifestVersion, blankChecksum()
	content, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return nil, err
	}
	content = append(content, '\n')
	m.Checksum = digest(content)
	copy(content[bytes.LastIndex(content, []byte(blankChecksum())):], m.Checksum)
	return content, nil
}

// decodeManifest returns a manifest only if it is as it was written, and adds up.
func decodeManifest(content []byte) (*manifest, error) {
	var head struct {
		Version  int    `json:"version"`
		Checksum string `json:"checksum"`
	}
	if err := json.Unmarshal(content, &head); err != nil {
		return nil, fmt.Errorf("its manifest cannot be read: %w", err)
	}
	if head.Version > manifestVersion {
		return nil, tooNew("version %d, and this Lading knows versions up to %d", head.Version, manifestVersion)
	}
	if head.Checksum == "" || digest(bytes.Replace(content, []byte(head.Checksum), []byte(blankChecksum()), 1)) != head.Checksum {
		return nil, errors.New("its manifest does not match its own checksum")
	}
	m := new(manifest)
	if err := json.Unmarshal(content, m); err != nil {
		return nil, fmt.Errorf("its manifest cannot be read: %w", err)
	}
	if m.Mode.landing() == "" {
		return nil, tooNew("the mode %s, which this Lading does not know", report.Quote(string(m.Mode)))
	}
	return m, m.addsUp()
}

func tooNew(format string, args ...any) error {
	return report.Unsupported.Errorf(codeTooNew, "a run's manifest has "+format, args...).Try("upgrade Lading")
}

func (m *manifest) addsUp() error {
	if (m.Mode == CDC) != (m.Changes != nil) {
		return errors.New("its manifest does not fit its mode")
	}
	var rows int64
	for _, p := range m.Parts {
		if !isPartName(p.Name) || len(p.Columns) != len(m.Columns) {
			return fmt.Errorf("its manifest lists %s, which is not a part of it", report.Quote(p.Name))
		}
		rows += p.Rows
	}
	if rows != m.Rows || rows != m.Source.Rows {
		return fmt.Errorf("the source counted %s and the parts have %d", report.Count(m.Source.Rows, "row"), rows)
	}
	return nil
}
