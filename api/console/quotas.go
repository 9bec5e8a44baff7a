package console

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
)

// The inputs have the names by which an operation refuses them.
var (
	rateInput    = input{Name: "quotas.messagesPerSecond", Label: "Messages a second", Hint: "Such as 100; empty for no quota", Optional: true}
	sizeInput    = input{Name: "quotas.storeBytes", Label: "Size in the store", Hint: "Such as 64 MiB; empty for no quota", Optional: true}
	vectorsInput = input{Name: "quotas.vectorBytes", Label: "Room for vectors", Hint: "Such as 4 GiB; empty for 1 GiB", Optional: true}
)

func (p *page) typedQuotas() (admin.Quotas, error) {
	rate, badRate := parseRate(cmp.Or(p.field(rateInput.Name), "0"))
	size, badSize := parseSize(cmp.Or(p.field(sizeInput.Name), "0"))
	vectors, badVectors := parseSize(cmp.Or(p.field(vectorsInput.Name), "0"))
	return admin.Quotas{MessagesPerSecond: rate, StoreBytes: size, VectorBytes: vectors},
		cmp.Or(apps.InvalidField(rateInput.Name, badRate), apps.InvalidField(sizeInput.Name, badSize), apps.InvalidField(vectorsInput.Name, badVectors))
}

var thousands = regexp.MustCompile(`^\d{1,3}([, ]\d{3})+`)

// withoutThousands leaves a comma that may stand for a decimal point.
func withoutThousands(text string) string {
	return thousands.ReplaceAllStringFunc(text, strings.NewReplacer(",", "", " ", "").Replace)
}

func parseRate(text string) (int64, error) {
	rate, err := strconv.ParseInt(withoutThousands(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return rate, nil
}

func parseSize(text string) (int64, error) {
	plain := withoutThousands(text)
	size, err := humanize.ParseBytes(plain)
	// ParseBytes would read 1,5 as 15, and a part of a byte as no quota.
	if err != nil || strings.Contains(plain, ",") || (size == 0 && strings.ContainsAny(plain, "123456789")) {
		return 0, fmt.Errorf("%.40q is not a size such as 64 MiB or 1.5 GB", text)
	}
	return int64(min(size, math.MaxInt64)), nil
}

func formatRate(rate int64) string {
	return pick(rate == 0, "", humanize.Comma(rate))
}

// formatSize uses a unit only if that reads back as the same size.
func formatSize(size int64) string {
	for _, text := range []string{humanize.IBytes(uint64(size)), humanize.Bytes(uint64(size))} {
		if read, _ := parseSize(text); read == size {
			return pick(size == 0, "", text)
		}
	}
	return humanize.Comma(size)
}
