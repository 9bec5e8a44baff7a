package auth

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a Narrowing.
const (
	MaxCommands    = 500
	MaxPrefixBytes = 256
)

// Narrowing is what a token with the Narrowed scope is held to. The zero value holds it to nothing.
type Narrowing struct {
	// Commands are in capitals and sorted. With none, it may use any.
	Commands []string
	// Prefix begins every key that it may name.
	Prefix string
}

// scopeNames spells it as parseNarrowing reads it.
func (n Narrowing) scopeNames() (names []string) {
	if len(n.Commands) > 0 {
		names = append(names, "commands="+strings.Join(n.Commands, "+"))
	}
	if n.Prefix != "" {
		names = append(names, "prefix="+n.Prefix)
	}
	return names
}

var (
	narrowingWord = regexp.MustCompile(`(?i)(^|\+)\s*(commands|prefix)\s*(=|\+|$)`)
	// commandName is too short for a misplaced secret, so errors may quote what matches.
	commandName = regexp.MustCompile(`^[A-Z][A-Z_.]{0,29}$`)

	errNotAlone = errors.New("commands and prefix narrow the kv scope, and cannot be combined with another")
)

// parseNarrowing reads "commands=get+set+prefix=session:", or either half.
func parseNarrowing(text string) (n Narrowing, err error) {
	inCommands := false
	for word := range strings.SplitSeq(text, "+") {
		name, value, hasValue := strings.Cut(word, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		scope, notScope := scopeNamed(name)
		switch {
		case name == "prefix":
			inCommands, err = false, n.setPrefix(value)
		case name == "commands":
			inCommands, err = true, n.addCommand(value)
		case scope == KV && !hasValue:
		case notScope == nil:
			err = errNotAlone
		case inCommands && !hasValue:
			err = n.addCommand(name)
		default:
			err = notScope
		}
		if err != nil {
			return Narrowing{}, err
		}
	}
	slices.Sort(n.Commands)
	n.Commands = slices.Compact(n.Commands)
	return n, nil
}

func (n *Narrowing) addCommand(name string) error {
	name = strings.ToUpper(name)
	if !commandName.MatchString(name) || len(n.Commands) == MaxCommands {
		return fmt.Errorf("write commands=<command>+<command>, such as commands=get+set, with at most %d", MaxCommands)
	}
	n.Commands = append(n.Commands, name)
	return nil
}

func (n *Narrowing) setPrefix(prefix string) error {
	if n.Prefix != "" {
		return errors.New("a token can have only one prefix")
	}
	n.Prefix = prefix
	return CheckPrefix(prefix)
}

// CheckPrefix validates the key prefix of a token. It has no character that separates
// scopes, nor one that is special in a pattern, so it means the same in a key and a pattern.
func CheckPrefix(prefix string) error {
	isBarred := func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`,+*?[]\`, r)
	}
	if prefix == "" || len(prefix) > MaxPrefixBytes || !utf8.ValidString(prefix) || strings.ContainsFunc(prefix, isBarred) {
		return fmt.Errorf(`write prefix=<start of its keys>, such as prefix=session:, in 1 to %d bytes with no space or any of ,+*?[]\`, MaxPrefixBytes)
	}
	return nil
}
