package cron

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // Zones must load on hosts that have no zone files.

	lru "github.com/hashicorp/golang-lru/v2"
)

const cachedZones = 1024 // more than there are zones

var (
	zoneCache, _ = lru.New[string, zone](cachedZones) // fails only for a size below 1

	zoneName = regexp.MustCompile(`^[\w+-]+(/[\w+-]+)*$`)
	// These load, but not as the same thing on every host.
	hostZone = regexp.MustCompile(`(?i)^(local|localtime|posixrules|(posix|right)/.*)$`)
	zoneWord = regexp.MustCompile(`[a-z]+`)
)

// zone is a time zone that deals in Unix seconds.
type zone struct{ location *time.Location }

// cutZone returns the zone that the words begin with, or UTC, and the rest.
func cutZone(words []string) (zone, []string, error) {
	if len(words) > 0 {
		key, name, found := strings.Cut(words[0], "=")
		if found && (strings.EqualFold(key, "CRON_TZ") || strings.EqualFold(key, "TZ")) {
			z, err := loadZone(name)
			return z, words[1:], err
		}
	}
	return zone{time.UTC}, words, nil
}

// LoadLocation returns the time zone with an IANA name, which is the same on every host.
func LoadLocation(name string) (*time.Location, error) {
	z, err := loadZone(name)
	return z.location, err
}

func loadZone(name string) (zone, error) {
	if z, cached := zoneCache.Get(name); cached {
		return z, nil
	}
	if name == "" {
		return zone{}, errors.New("the time zone is empty; name one, as in CRON_TZ=Europe/Berlin")
	}
	if zoneName.MatchString(name) && !hostZone.MatchString(name) {
		for _, spelling := range []string{name, capitalize(name), strings.ToUpper(name)} {
			if location, err := time.LoadLocation(spelling); err == nil {
				zoneCache.Add(name, zone{location})
				return zone{location}, nil
			}
		}
	}
	return zone{}, fmt.Errorf("unknown time zone %q; spell it as IANA does, as in Europe/Berlin", name)
}

// capitalize turns "america/new_york" into "America/New_York".
func capitalize(name string) string {
	return zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		return strings.ToUpper(word[:1]) + word[1:]
	})
}

// offset returns how many seconds the zone's clocks are ahead of UTC at instant.
func (z zone) offset(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// change finds the instant in (from, to] at which the offset changes. The span
// must be under two days, which no zone changes twice within.
//
// It bisects because Time.ZoneBounds is inexact once a zone's listed changes
// give way to a yearly rule: late in a leap year, the end it reports is past.
func (z zone) change(from, to int64) (instant int64, found bool) {
	before := z.offset(from)
	if z.offset(to) == before {
		return 0, false
	}
	elapsed := sort.Search(int(to-from), func(i int) bool { return z.offset(from+int64(i)) != before })
	return from + int64(elapsed), true
}
