package json

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/reading"
	"lading/internal/source"
)

// events returns about 23 MB of records like those of a web log.
func events() []string {
	r, words := rand.New(rand.NewPCG(1, 2)), strings.Fields("slow harbour café crate of invoices north lantern weighed twice")
	word := func() string { return words[r.IntN(len(words))] }
	records := make([]string, 100_000)
	for i := range records {
		records[i] = fmt.Sprintf(`{"id":%d,"kind":%q,"seen_at":"2024-01-01T10:%02d:%02dZ","visitor":{"id":%d,"name":"%s %s",`+
			`"geo":{"country":"NZ","lat":%g}},"amount":%g,"mobile":%t,"tags":[%q,%q],"url":"https://shop.example/%s/%d"}`,
			i, word(), i/60%60, i%60, r.IntN(500_000), word(), word(), float64(r.IntN(900_000))/1e4, float64(r.IntN(100_000))/100,
			r.IntN(2) == 0, word(), word(), word(), r.IntN(100_000))
	}
	return records
}

// BenchmarkRead is a whole pass on one worker: reading, hashing, parsing and converting.
func BenchmarkRead(b *testing.B) {
	records := events()
	for name, text := range map[string]string{"lines": strings.Join(records, "\n"), "array": "[" + strings.Join(records, ",") + "]"} {
		b.Run(name, func(b *testing.B) { benchmarkPass(b, setup{}, text, len(records)) })
	}
}

func benchmarkPass(b *testing.B, s setup, text string, rows int) {
	s.workers, s.chunkBytes = 1, 4<<20
	src, err := s.open(b, fileOf(b, text))
	if err != nil {
		b.Fatal(err)
	}
	guess, err := s.planFor(b, src, 1<<20)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		pass := s.pass(b)
		pass.Plan = guess
		if _, err := src.Read(b.Context(), pass); err != nil || pass.Counts().Loaded != int64(rows) {
			b.Fatal(pass.Counts(), err)
		}
	}
}

// BenchmarkSplit compares the parser with jsontext, which here only yields each name and value.
func BenchmarkSplit(b *testing.B) {
	records := events()
	text := []byte(strings.Join(records, ""))
	b.Run("parser", func(b *testing.B) {
		p := newParser(source.File{Limits: reading.DefaultLimits()}, 0)
		p.text = append(text[:len(text):len(text)], pad[:]...)
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			for i := 0; i < len(text); {
				if i = p.record(i, 0, 0); i < 0 {
					b.Fatal(p.fault)
				}
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			d := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
			for kind := d.PeekKind(); kind != 0; kind = d.PeekKind() {
				var err error
				if kind == '{' || kind == '}' {
					_, err = d.ReadToken()
				} else {
					_, err = d.ReadValue()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
