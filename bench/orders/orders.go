// Package orders makes up JSON bodies that differ as real ones do, and so compress no better.
package orders

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	// Size is the length of every body.
	Size = 1024
	// Prefix starts every body. Its number follows, in ten digits.
	Prefix = `{"number":"`

	seed = 1
)

var (
	events     = strings.Fields("created paid packed shipped delivered refunded updated")
	currencies = strings.Fields("EUR USD GBP CHF SEK JPY")
	countries  = strings.Fields("DE US GB FR NL SE JP BR IN CA ES IT PL AU")
	streets    = strings.Fields("Street Road Avenue Lane Way Square")
	syllables  = strings.Fields(`al an ar ba bel ber bo ca chen da del do el en er fa fer ga gor ha hen il in ja jo ka kim ko la
		len li lo ma mar mi mo na nel ni no ol or pa per qui ra ren ri ro sa sen shi son ta ter to ul va vin wa ya yu za zo`)
	words = strings.Fields(`a about after again all already also and another any are arrived ask at back bag be because before behind
		bell between birthday black blue bottle box bring broken building but by cable call can card case change charger
		colour come cotton could courier cover cup day delivery desk do door early evening extra first floor for fragile
		friday from front garage garden gate gift glass green has have hello help here home if in instead invoice is it
		jacket keep kitchen knock lamp large last late leave left light linen lunch me medium missing monday morning my
		need neighbour new next no not notebook number of office old on one only open or order our outside pack paper
		parcel phone pick please porch possible price quickly receipt reception red refund replace return right ring
		same second send separately set shelf shirt shoes should side sign size small soon spare stairs steel still thanks
		that the them there this time to today together tomorrow towel two under until up us use very wait want was we
		week weekend when white will window with without wooden wool work would wrap wrong yesterday you your`)
)

// Append appends the body with a number, which is the same on every run. It holds no backslash.
func Append(out []byte, number int) []byte {
	w := writer{out: out}
	w.random.Seed(seed, uint64(number))
	end := len(out) + Size

	w.text(Prefix + strconv.Itoa(1e10 + number)[1:])
	w.text(`","id":"ord_`).hex(24).text(`","type":"order.`).oneOf(events)
	w.text(`","created":`).number(1_790_000_000_000, 1_800_000_000_000)
	w.text(`,"customer":{"id":"cus_`).hex(16).text(`","name":"`).name().text(" ").name()
	w.text(`","email":"`).syllables().number(1, 1000).text("@").syllables().text(`.example","phone":"+`).number(1e10, 1e11)
	w.text(`"},"address":{"street":"`).number(1, 400).text(" ").name().text(" ").oneOf(streets)
	w.text(`","city":"`).name().text(`","postcode":"`).number(10_000, 100_000).text(`","country":"`).oneOf(countries)
	w.text(`"},"items":[`)
	for item := range 2 + w.below(3) {
		if item > 0 {
			w.text(",")
		}
		w.text(`{"sku":"`).hex(10).text(`","title":"`).name().text(" ").oneOf(words)
		w.text(`","quantity":`).number(1, 10).text(`,"price":`).number(99, 50_000).text("}")
	}
	w.text(`],"payment":{"id":"pay_`).hex(24).text(`","amount":`).number(500, 500_000).text(`,"currency":"`).oneOf(currencies)
	w.text(`","last4":"`).number(1000, 10_000).text(`"},"trace":"`).hex(32).text(`","note":"`)
	for len(w.out) < end {
		w.oneOf(words).text(" ")
	}
	return append(w.out[:end-len(`"}`)], `"}`...)
}

// ID returns text that only the body with this number has.
func ID(number int) string {
	_, rest, _ := bytes.Cut(Append(nil, number), []byte(`"id":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(id)
}

// writer stays clear of fmt, since the harness shares its cores with what it measures.
type writer struct {
	out    []byte
	random rand.PCG
}

func (w *writer) below(n int) int {
	return int((w.random.Uint64() >> 32) * uint64(n) >> 32)
}

func (w *writer) text(text string) *writer {
	w.out = append(w.out, text...)
	return w
}

func (w *writer) oneOf(choices []string) *writer {
	return w.text(choices[w.below(len(choices))])
}

func (w *writer) number(from, below uint64) *writer {
	w.out = strconv.AppendUint(w.out, from+w.random.Uint64()%(below-from), 10)
	return w
}

func (w *writer) hex(digits int) *writer {
	for range digits {
		w.out = append(w.out, "0123456789abcdef"[w.below(16)])
	}
	return w
}

func (w *writer) syllables() *writer {
	for range 2 + w.below(2) {
		w.oneOf(syllables)
	}
	return w
}

func (w *writer) name() *writer {
	first := len(w.out)
	w.syllables()
	w.out[first] -= 'a' - 'A'
	return w
}
