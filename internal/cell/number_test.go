package cell

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var numberSeeds = []string{
	"0", "-0", "7", "-12.50", "0.5", ".5", "5.", "5,", "007", "+64", "1.234", "1,234", "0.123", "1234,567", "1,234.56", "1.234,56",
	"1 234,56", "1\u202F234,5", "1'234.56", "1,23,456.00", "12,34,56", "1,2345", "1,234.", "(12.50)", "12.50-", "−4", "--4", "$1,234.50", "-$5",
	"- $22.50", "50.00 SEK", "kr. 5,-", "Rs.50", "US $5", "$5 USD", "12.5%", "1.234,– zł", "--", "$ -",
	"12,5 €", "($ 3)", "$5€", "12E3", "1.234e5", "1,234e5", "1e-400", "1e308", "2e308", "0e999", "NaN", "-inf", "Nan", "12345678.12345678",
	"9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551616", "9007199254740993",
	"0.30000000000000004", "0.12345678901234567", "0.000012345678901234567", "1234567890123456700000", "12345678901234567.000",
	strings.Repeat("9", 38), strings.Repeat("9", 39), strings.Repeat("1", 129), "0." + strings.Repeat("0", 400) + "1",
}

// bareNumber is the grammar of a number between its signs, with "." for the decimal mark and "," for the other.
var bareNumber = func() *regexp.Regexp {
	whole := `[1-9]\d?(?:,\d\d)+,\d{3}`
	for _, separator := range ", '’\u00A0\u2009\u202F" {
		whole += `|[1-9]\d{0,2}(?:` + string(separator) + `\d{3})+`
	}
	return regexp.MustCompile(`^(?:(?:` + whole + `)(?:\.\d*)?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)$`)
}()

// spelled returns the exact value of a number that has no sign or currency, or nil if it is none.
func spelled(text string, mark byte) *big.Rat {
	if mark == ',' {
		indian := regexp.MustCompile(`^\d+\.\d\d\.`).MatchString(text)
		if text = strings.NewReplacer(".", ",", ",", ".").Replace(text); indian || regexp.MustCompile(`\.(\D|$)`).MatchString(text) {
			return nil
		}
	}
	if !bareNumber.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789.eE+-", r) {
			return r
		}
		return -1
	}, text))
	return value
}

var (
	dottedName     = regexp.MustCompile(`([kKF]r|R[sp]|руб|лв|грн)\.`)
	dashedFraction = regexp.MustCompile(`(\d[.,])[-‐-―−－]+`)
)

func FuzzNumber(f *testing.F) {
	for _, seed := range numberSeeds {
		f.Add(seed, uint8(18), uint8(2))
		f.Add(seed, uint8(37), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, precision, scale uint8) {
		var readings []Number
		for _, mark := range []byte{'.', ','} {
			var n Number
			if !n.Parse([]byte(text), mark) {
				if want := spelled(text, mark); want != nil && len(text) <= maxDigits {
					if nearest, _ := want.Float64(); want.Sign() == 0 || nearest != 0 && !math.IsInf(nearest, 0) {
						t.Fatalf("%q by %c is refused, but is %s", text, mark, want)
					}
				}
				continue
			}
			if readings = append(readings, n); !n.Finite() {
				continue
			}
			bare := dashedFraction.ReplaceAllString(dottedName.ReplaceAllString(text, "kr"), "${1}0")
			from, to := strings.IndexAny(bare, "0123456789.,"), strings.LastIndexAny(bare, "0123456789.,")+1
			want := spelled(bare[from:to], mark)
			if want == nil {
				t.Fatalf("%q by %c is accepted, but is no number", text, mark)
			}
			if strings.ContainsAny(bare[:from]+bare[to:], "-−–(") {
				want.Neg(want)
			}
			p := 1 + int(precision)%38
			checkNumber(t, &n, want, p, int(scale)%(p+1))
		}
		if len(readings) == 0 {
			return
		}
		first, last := readings[0], readings[len(readings)-1]
		if (first.Doubtful != 0) != (len(readings) == 2 && (first.Marked || last.Marked)) {
			t.Fatalf("%q has %d readings, but Doubtful is %q", text, len(readings), first.Doubtful)
		}
		if first.Doubtful != 0 {
			first.Settle(',')
		}
		if first.Finite() && first.Float() != last.Float() {
			t.Fatalf("%q is %v once settled, and %v by a comma", text, first.Float(), last.Float())
		}
	})
}

func checkNumber(t *testing.T, n *Number, want *big.Rat, precision, scale int) {
	t.Helper()
	nearest, _ := want.Float64()
	if n.Float() != nearest {
		t.Fatalf("Float is %v, want %v", n.Float(), nearest)
	}
	fits := want.IsInt() && want.Num().IsInt64()
	if got, ok := n.Integer(); ok != fits || ok && got != want.Num().Int64() {
		t.Fatalf("Integer is %d, %t for %s", got, ok, want)
	}
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	units := new(big.Rat).Mul(want, new(big.Rat).SetInt(power(scale)))
	high, low, ok := n.Decimal(precision, scale)
	got := new(big.Int).Lsh(big.NewInt(int64(high)), 64)
	got.Add(got, new(big.Int).SetUint64(low))
	if ok != (units.IsInt() && units.Num().CmpAbs(power(precision)) < 0) || ok && got.Cmp(units.Num()) != 0 {
		t.Fatalf("Decimal(%d,%d) is %s, %t for %s", precision, scale, got, ok, want)
	}
	whole := len(strings.TrimLeft(new(big.Int).Quo(want.Num(), want.Denom()).String(), "-0"))
	if places, _ := want.FloatPrec(); n.NeededScale() != places || n.Whole() != whole {
		t.Fatalf("%s has %d and %d digits, want %d and %d", want, n.Whole(), n.NeededScale(), whole, places)
	}
	const smallestNormal = 0x1p-1022
	printed, _ := new(big.Rat).SetString(strconv.FormatFloat(nearest, 'g', -1, 64))
	if math.Abs(nearest) >= smallestNormal && n.SurvivesFloat() != (printed.Cmp(want) == 0) {
		t.Fatalf("SurvivesFloat is %t for %s, which prints as %v", n.SurvivesFloat(), want, nearest)
	}
}

// followedBy returns text in a slice whose spare capacity holds the given bytes.
func followedBy(text string, spare []byte) []byte {
	return slices.Clip(append([]byte(text), spare...))[:len(text)]
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

func FuzzPlainNumber(f *testing.F) {
	for _, seed := range numberSeeds {
		for _, spare := range []string{"", "7", "1234567890123456789", ".5,25.1234567890", "\xff\xff\xff\xff\xff\xff\xff\xff\xff"} {
			f.Add(seed, []byte(spare))
		}
	}
	f.Fuzz(func(t *testing.T, text string, spare []byte) {
		for _, mark := range []byte{'.', ','} {
			var alone, n Number
			isNumber := alone.Parse(followedBy(text, nil), mark)
			if n.Parse(followedBy(text, spare), mark) != isNumber || isNumber && (n.count != alone.count || n.units != alone.units) {
				t.Fatalf("%q before %q reads differently from alone", text, spare)
			}
			units, whole, scale, ok := PlainNumber(followedBy(text, spare), mark)
			pointed := strings.NewReplacer(string(mark), ".", ".", "x").Replace(text)
			want := isNumber && plainNumber.MatchString(pointed) && n.Whole()+n.Scale() <= plainDigits && (n.count > 0 || !n.Negative)
			if ok != want {
				t.Fatalf("%q before %q by %c: accepted is %t", text, spare, mark, ok)
			}
			if _, low, _ := n.Decimal(38, scale); ok && (units != int64(low) || whole != n.Whole() || scale != n.Scale()) {
				t.Fatalf("%q before %q by %c is %d with %d and %d digits", text, spare, mark, units, whole, scale)
			}
		}
	})
}

func TestNearestFloatRoundsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		units, scale := r.Uint64()>>r.IntN(20), r.IntN(maxFloatScale+1)
		if i%4 == 0 { // at or beside the midpoint of two floats
			scale = r.IntN(3)
			units = (1<<53|r.Uint64()>>11|1)*powersOfFive[scale]<<r.IntN(4) + r.Uint64N(3) - 1
		}
		text := strconv.FormatUint(units, 10) + "e-" + strconv.Itoa(scale)
		if want, _ := strconv.ParseFloat(text, 64); NearestFloat(units, scale) != want {
			t.Fatalf("%s is %v, want %v", text, NearestFloat(units, scale), want)
		}
	}
}

func FuzzShortRun(f *testing.F) {
	for _, seed := range append(numberSeeds, "-", "-.5", "-0.0", "00.5", "-05", "99999999", "-9999999", "0.000001", "1..2", "1.2.3", "1-2", "-1,25") {
		f.Add(seed, []byte("12.45678"), true)
		f.Add(seed, []byte("\xff\xff\xff\xff\xff\xff\xff\xff"), false)
	}
	f.Fuzz(func(t *testing.T, text string, spare []byte, signed bool) {
		for _, mark := range []byte{'.', ','} {
			const places, scale = 5, 7
			cells, out := []Cell{{followedBy(text, spare), Text}}, make([]uint64, 2)
			units, _, written, ok := PlainNumber([]byte(text), mark)
			ok = ok && len(text) <= 8 && len(text)+len(spare) >= 8 && (signed || units >= 0)
			size := max(units, -units)

			run := ShortRun{Kind: Text, Signed: signed, Least: 2, Limit: 1e7}
			want := ok && written == 0 && size >= 2 && size < 1e7
			if taken := run.Wholes(cells, out) == 1; taken != want || taken && (int64(out[0]) != units || run.Sum != units || run.Magnitude != size) {
				t.Fatalf("%q before %q is the whole number %d (%t)", text, spare, int64(out[0]), taken)
			}

			run = ShortRun{Kind: Text, Signed: signed, Limit: 1e12}
			want = ok && written >= 1 && written <= places && written != 3
			if want {
				units *= PowersOfTen[scale-written]
				want = max(units, -units) < run.Limit
			}
			taken := run.Fractions(cells, mark, places, scale, out) == 1
			if taken != want || taken && (int64(out[0]) != units || int64(out[1]) != units>>63 || run.Sum != units) {
				t.Fatalf("%q before %q by %c is the fraction %d (%t)", text, spare, mark, int64(out[0]), taken)
			}
		}
	})
}
