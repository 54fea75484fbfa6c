package book

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/xuri/nfp"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"
)

// Currency is what an amount is shown in. Its Code, of ISO 4217, is empty where only a sign is known.
type Currency struct{ Sign, Code string }

// MayBe reports whether two currencies can be one, as $ and USD can.
func (c Currency) MayBe(other Currency) bool {
	return c.Sign == other.Sign && (c.Code == other.Code || c.Code == "" || other.Code == "")
}

func (c Currency) String() string { return cmp.Or(c.Code, c.Sign) }

// spellings gives a code, or the usual sign, for the other ways to show a currency.
var spellings = map[string]string{
	"US$": "USD", "A$": "AUD", "C$": "CAD", "CA$": "CAD", "HK$": "HKD", "NT$": "TWD",
	"￥": "¥", "円": "JPY", "元": "CNY", "원": "KRW", "руб": "RUB", "р": "RUB", "грн": "UAH",
	"Fr": "CHF", "SFr": "CHF", "TL": "TRY", "Kr": "kr",
}

// CurrencyShownAs returns the currency with this code or sign.
func CurrencyShownAs(shown string) Currency {
	shown = strings.Trim(strings.TrimSpace(shown), ".")
	shown = cmp.Or(spellings[shown], shown)
	if unit, err := currency.ParseISO(shown); err == nil && shown == strings.ToUpper(shown) {
		return currencyOf(unit)
	}
	return Currency{Sign: shown}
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

// moneyWord matches a text with a currency's sign, or one of the words that stand for a sign.
var moneyWord = regexp.MustCompile(`\p{Sc}|^(?:R|RM|Rp|Rs|S/|Ft|kr|Kč|zł|lei|kn|din|лв)$`)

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
		if c := CurrencyShownAs(strings.Trim(word, "()+-")); c.Code != "" || moneyWord.MatchString(c.Sign) {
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
