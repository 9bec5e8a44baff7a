package webhooks

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// word is a kind of name: the characters that it may have, and how many.
type word struct {
	pattern    *regexp.Regexp
	characters string
	maxLength  int
}

var (
	uidWord     = word{regexp.MustCompile(`^[\w.-]+$`), "- _ .", MaxUIDLength}
	channelWord = word{regexp.MustCompile(`^[\w.:+-]+$`), "- _ . : +", MaxChannelLength}
)

func (w word) check(field, text string) error {
	if len(text) > w.maxLength || !w.pattern.MatchString(text) {
		return invalidf(field, "%.60q must be 1 to %d letters, digits or any of %s", text, w.maxLength, w.characters)
	}
	return nil
}

// checkList takes nil, or from one to most words, and drops repeats.
func (w word) checkList(field string, list *[]string, most int) error {
	if *list == nil {
		return nil
	} else if len(*list) == 0 || len(*list) > most {
		return invalidf(field, "must list 1 to %d, or be left out", most)
	}
	var unique []string
	for _, text := range *list {
		if err := w.check(field, text); err != nil {
			return err
		} else if !slices.Contains(unique, text) {
			unique = append(unique, text)
		}
	}
	*list = unique
	return nil
}

// checkPathName is for a name that is put in paths, from which clients drop "." and "..".
func checkPathName(field, name string) error {
	if name == "." || name == ".." {
		return invalidf(field, "cannot be %q", name)
	}
	return uidWord.check(field, name)
}

func checkUID(uid, idPrefix string) error {
	if uid == "" {
		return nil
	} else if strings.HasPrefix(uid, idPrefix) {
		return invalidf("uid", "cannot start with %s, as ids do", idPrefix)
	}
	return checkPathName("uid", uid)
}

// checkText allows no control characters but those of allowed.
func checkText(field, text string, maxLength int, allowed string) error {
	isForbidden := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowed, r) }
	if utf8.RuneCountInString(text) > maxLength {
		return invalidf(field, "may have %d characters", maxLength)
	} else if !utf8.ValidString(text) || strings.ContainsFunc(text, isForbidden) {
		return invalidf(field, "must be text in UTF-8, without control characters")
	}
	return nil
}

func checkDescription(text string) error {
	return checkText("description", text, MaxDescriptionLength, "\r\n\t")
}

func checkThrottleRate(rate int) error {
	if rate < 0 || rate > MaxThrottleRate {
		return invalidf("throttleRate", "must be from 1 to %d deliveries a second, or 0 for no limit", MaxThrottleRate)
	}
	return nil
}

func checkMetadata(metadata map[string]string) error {
	if text, _ := json.Marshal(metadata); len(text) > MaxMetadataBytes {
		return invalidf("metadata", "may have %d bytes, as JSON", MaxMetadataBytes)
	}
	return nil
}

func (s *CustomerSettings) check() error {
	if s.Name = strings.TrimSpace(s.Name); s.Name == "" {
		return invalidf("name", "is required")
	}
	return cmp.Or(checkText("name", s.Name, MaxNameLength, ""), checkUID(s.UID, customerPrefix), checkThrottleRate(s.ThrottleRate), checkMetadata(s.Metadata))
}
