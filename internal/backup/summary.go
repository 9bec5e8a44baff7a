package backup

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Summary counts items by app, and then by kind.
type Summary map[string]map[string]int

// Apps returns the apps' names in order.
func (s Summary) Apps() []string {
	return slices.Sorted(maps.Keys(s))
}

// String lists each app with its counts.
func (s Summary) String() string {
	width := 20
	for _, counts := range s {
		for kind := range counts {
			width = max(width, len(kind))
		}
	}
	var text strings.Builder
	for _, app := range s.Apps() {
		fmt.Fprintf(&text, "  app %q\n", app)
		for _, kind := range slices.Sorted(maps.Keys(s[app])) {
			fmt.Fprintf(&text, "    %-*s%9d\n", width, kind, s[app][kind])
		}
	}
	return text.String()
}
