package book

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestRoundingAgreesWithStrconv(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []float64{0.9999999999999999, 1e-14, 9.9e-15, 1e20, 9.999999999999999e20, 1e21, 5e-324, math.NaN()}
	for range 20_000 {
		digits := math.Round((random.Float64() - 0.5) * math.Pow10(1+random.IntN(18)))
		numbers = append(numbers, (digits+0.5)*math.Pow10(random.IntN(50)-35))
	}
	for _, number := range numbers {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', excelDigits-1, 64), 64)
		want := strconv.FormatFloat(rounded, 'f', -1, 64)
		if size := math.Abs(rounded); size < 1e-14 || size >= 1e21 {
			want = strconv.FormatFloat(rounded, 'e', -1, 64)
		}
		if got := string(appendRounded(nil, number)); got != want {
			t.Fatalf("%v is spelled %s, want %s", number, got, want)
		}
	}
}
