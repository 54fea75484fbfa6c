package cell

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Currency is a symbol or a code of up to eight bytes, packed so that it is cheap to keep and compare. 0 is none.
type Currency uint64

const longestCurrency = 8

func packCurrency(text []byte) (c Currency) {
	for i, b := range text {
		c |= Currency(b) << (8 * i & 63)
	}
	return c
}

func (c Currency) String() string {
	return string(bytes.TrimRight(binary.LittleEndian.AppendUint64(nil, uint64(c)), "\x00"))
}

func isCurrencySymbol(r rune) bool {
	return r == '$' || r >= '¢' && r <= '¥' || r == '฿' || r >= '₠' && r <= '₿' || r == '￥'
}

// Each is a spelling, or spelling=currency. An underscore stands for a space.
const (
	// plainCurrencies are ISO 4217 codes, coins that brokers list beside them, and local spellings.
	plainCurrencies = `AED AFN AOA ARS AUD AWG AZN BBD BDT BGN BHD BIF BMD BND BRL BSD BTN BWP BYN BZD CDF CHF CLP CNH
		CNY CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR=€ FJD FKP GBP=£ GBX GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF
		IDR ILS INR=₹ IQD IRR ISK JMD JOD JPY KES KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MDL MGA MKD MMK
		MNT MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PGK PKR PLN PYG QAR RSD RWF SAR SBD SCR SDG SEK
		SGD SHP SLE SRD SSP STN SYP SZL THB TJS TMT TND TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XOF
		XPF YER ZAR ZMW ZWG
		BTC ETH USDT USDC
		GBp=GBX RMB=CNY Euro=€ EURO=€ euro=€ eur=€ usd=USD US$=USD US_$=USD R$=BRL A$=AUD AU$=AUD AU_$=AUD C$ C_$=C$
		CA$=CAD NZ$=NZD HK$=HKD S$=SGD NT$=TWD MX$=MXN JP¥=JPY CN¥=CNY kr kr.=kr Kr=kr Kr.=kr zł=PLN Kč=CZK lei
		Rs Rs.=Rs Rp=IDR Rp.=IDR руб руб.=руб лв=BGN лв.=BGN грн=UAH грн.=UAH 円=JPY 元 원=KRW`
	// wordyCurrencies are also words, units or names of products: TOP 10, 2 CUP, PHP 7.4.
	wordyCurrencies = `ALL AMD ANG BAM BOB CAD COP CUP GEL KGS MAD MOP PEN PHP RON RUB SOS TOP TRY
		Ft=HUF RM=MYR TL=TRY Fr.`
	// formatCurrencies are sure enough in a number format, though not in a cell's text.
	formatCurrencies = `C$=CAD ￥=¥ 元=CNY руб=RUB р=RUB Fr=CHF SFr=CHF R S/ kn din`
)

type currencyName struct {
	Currency
	wordy bool
}

// currencyNames finds a currency by its packed spelling.
var currencyNames = func() map[Currency]currencyName {
	names := make(map[Currency]currencyName, 256)
	for list, wordy := range map[string]bool{plainCurrencies: false, wordyCurrencies: true} {
		for spelling, currency := range spellingsIn(list) {
			names[packCurrency([]byte(spelling))] = currencyName{packCurrency([]byte(currency)), wordy}
		}
	}
	return names
}()

func spellingsIn(list string) iter.Seq2[string, string] {
	return func(yield func(spelling, currency string) bool) {
		for entry := range strings.FieldsSeq(list) {
			spelling, currency, _ := strings.Cut(strings.ReplaceAll(entry, "_", " "), "=")
			if !yield(spelling, cmp.Or(currency, spelling)) {
				return
			}
		}
	}
}

// FormatCurrency returns the code, or else the usual sign, of a currency that a workbook's number format spells so.
func FormatCurrency(spelled string) (currency string, known bool) {
	for spelling, currency := range spellingsIn(formatCurrencies) {
		if spelling == spelled {
			return currency, true
		}
	}
	if len(spelled) > longestCurrency {
		return "", false
	}
	name, known := currencyNames[packCurrency([]byte(spelled))]
	return name.String(), known
}

// leadingCurrency returns the name that text starts with, and its length or 0.
// Such a name is up to four ASCII letters, and perhaps one more character.
func leadingCurrency(text []byte) (name currencyName, length int) {
	letters := 0
	for letters < len(text) && isLetter(text[letters]) {
		if letters++; letters > 4 {
			return name, 0
		}
	}
	_, more := utf8.DecodeRune(text[letters:])
	if bytes.HasPrefix(text[letters:], []byte(" $")) {
		more = 2
	}
	for _, length := range [...]int{letters + more, letters} {
		if name, known := currencyNames[packCurrency(text[:length])]; known && text[length-1] != 0 {
			return name, length
		}
	}
	return name, 0
}

// trailingCurrency returns the name that text ends with, and its length or 0.
func trailingCurrency(text []byte) (name currencyName, length int) {
	for length < len(text) && length <= longestCurrency {
		if b := text[len(text)-length-1]; isLetter(b) {
			length++
			continue
		} else if b < utf8.RuneSelf && (length > 0 || b != '.' && b != '$') {
			break
		}
		r, size := utf8.DecodeLastRune(text[:len(text)-length])
		if length > 0 && !unicode.IsLetter(r) {
			break
		}
		length += size
	}
	if length < 2 || length > longestCurrency {
		return name, 0
	}
	name, known := currencyNames[packCurrency(text[len(text)-length:])]
	if !known {
		return name, 0
	}
	return name, length
}
