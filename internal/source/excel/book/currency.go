package book

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/xuri/nfp"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"

	"lading/internal/cell"
)

// Currency is what an amount is shown in. Its Code, of ISO 4217, is empty where only a sign is known.
type Currency struct{ Sign, Code string }

// MayBe reports whether two currencies can be one, as $ and USD can.
func (c Currency) MayBe(other Currency) bool {
	return c.Sign == other.Sign && (c.Code == other.Code || c.Code == "" || other.Code == "")
}

func (c Currency) String() string { return cmp.Or(c.Code, c.Sign) }

// CurrencyShownAs returns the currency with this code or sign.
func CurrencyShownAs(shown string) Currency {
	shown = strings.Trim(strings.TrimSpace(shown), ".")
	if c, isCode := currencyCoded(shown); isCode {
		return c
	}
	usual, _ := cell.FormatCurrency(shown)
	switch c, isCode := currencyCoded(usual); {
	case !isCode:
		return Currency{Sign: cmp.Or(usual, shown)}
	case c.Sign != shown:
		return c
	}
	return Currency{Sign: shown} // its own sign, which a message should name as the sheet shows it
}

func currencyCoded(code string) (Currency, bool) {
	unit, err := currency.ParseISO(code)
	return currencyOf(unit), err == nil && code == strings.ToUpper(code)
}

func currencyOf(unit currency.Unit) Currency {
	return Currency{fmt.Sprint(currency.NarrowSymbol(unit)), unit.String()}
}

// locales names the Windows locales, by their number in hex, whose currencies share a sign.
var locales = map[string]string{
	"409": "en-US", "C09": "en-AU", "1009": "en-CA", "C0C": "fr-CA", "1409": "en-NZ", "4809": "en-SG", "1004": "zh-SG",
	"80A": "es-MX", "2C0A": "es-AR", "340A": "es-CL", "240A": "es-CO", "411": "ja-JP", "804": "zh-CN",
	"406": "da-DK", "414": "nb-NO", "814": "nn-NO", "41D": "sv-SE", "40F": "is-IS",
}

// in gives a bare sign the code that it has in a locale, as [$$-C09] is the Australian dollar.
func (c Currency) in(locale string) Currency {
	unit, confidence := currency.FromTag(language.Make(cmp.Or(locales[strings.ToUpper(locale)], locale)))
	if local := currencyOf(unit); c.Code == "" && confidence == language.Exact && local.Sign == c.Sign {
		return local
	}
	return c
}

// builtInCurrency knows the built-in formats for money. They show their
// reader's own currency, so Excel spells them out unless it is the dollar.
func builtInCurrency(id int) Currency {
	if 5 <= id && id <= 8 || id == 42 || id == 44 {
		return Currency{Sign: "$"}
	}
	return Currency{}
}

// isMoney reports whether a word of a format's text is a currency's code or sign, or stands for one.
func (c Currency) isMoney() bool {
	_, known := cell.FormatCurrency(c.Sign)
	return known || c.Code != "" || strings.ContainsFunc(c.Sign, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}

// currency returns the one that a format's section shows, if any.
func (s section) currency() Currency {
	var literal strings.Builder
	for _, token := range s.tokens {
		if shown := partOf(token, nfp.TokenSubTypeCurrencyString); shown != "" {
			return CurrencyShownAs(shown).in(partOf(token, nfp.TokenSubTypeLanguageInfo))
		}
		if token.TType == nfp.TokenTypeLiteral {
			literal.WriteString(token.TValue)
		} else {
			literal.WriteByte(' ')
		}
	}
	for word := range strings.FieldsSeq(literal.String()) {
		if c := CurrencyShownAs(strings.Trim(word, "()+-")); c.isMoney() {
			return c
		}
	}
	return Currency{}
}

func partOf(token nfp.Token, kind string) string {
	for _, part := range token.Parts {
		if part.Token.TType == kind {
			return strings.TrimSpace(part.Token.TValue)
		}
	}
	return ""
}
