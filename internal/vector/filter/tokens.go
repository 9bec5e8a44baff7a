package filter

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken     tokenKind = iota
	wordToken              // a keyword or a path
	symbolToken            // an operator, a parenthesis or a comma
	literalToken           // a string or a number
)

type token struct {
	kind  tokenKind
	text  string
	value any // of a literal
	at    int // the offset of its first byte
}

var (
	wordPattern   = regexp.MustCompile(`^[A-Za-z_][\w.\[\]#-]*`)
	numberPattern = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	symbolPattern = regexp.MustCompile(`^([<>!]=|[=<>(),])`)
	stepPattern   = regexp.MustCompile(`^(?:\.([\w#-]+)|\[(\d{1,9})\]|\[#(-[1-9]\d{0,8})\])`)
)

// tokenize splits a filter into tokens, of which the last is an endToken.
func tokenize(text string) ([]token, error) {
	var tokens []token
	for rest := text; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		next, err := firstToken(rest)
		next.at = len(text) - len(rest)
		if err != nil {
			return nil, fmt.Errorf("%w at position %d", err, next.at+1)
		}
		tokens = append(tokens, next)
		if next.kind == endToken {
			return tokens, nil
		}
		rest = rest[len(next.text):]
	}
}

// minInexact is the first whole number that shares its float with another.
const minInexact = 1 << 53

func firstToken(rest string) (token, error) {
	if rest == "" {
		return token{kind: endToken}, nil
	}
	if rest[0] == '"' || rest[0] == '\'' {
		return stringToken(rest)
	}
	if text := wordPattern.FindString(rest); text != "" {
		return token{kind: wordToken, text: text}, nil
	}
	if text := symbolPattern.FindString(rest); text != "" {
		return token{kind: symbolToken, text: text}, nil
	}
	if text := numberPattern.FindString(rest); text != "" {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return token{}, errors.New("a number is too large")
		} else if math.Abs(number) >= minInexact && !strings.ContainsAny(text, ".eE") {
			return token{}, fmt.Errorf("%.40s has too many digits to be told from its neighbours: store such an id as a string, or write a rough bound such as 1.7e18", text)
		}
		return token{kind: literalToken, text: text, value: number}, nil
	}
	character, _ := utf8.DecodeRuneInString(rest)
	return token{}, fmt.Errorf("unexpected %q", character)
}

// stringToken reads a quoted string, in which a backslash escapes a quote or
// a backslash, and is otherwise itself.
func stringToken(rest string) (token, error) {
	var value strings.Builder
	for i := 1; i < len(rest); i++ {
		switch {
		case rest[i] == rest[0]:
			return token{kind: literalToken, text: rest[:i+1], value: value.String()}, nil
		case rest[i] == 0:
			return token{}, errors.New("a string holds a NUL character")
		case rest[i] == '\\' && i+1 < len(rest) && strings.IndexByte(`'"\`, rest[i+1]) >= 0:
			i++
		}
		value.WriteByte(rest[i])
	}
	return token{}, errors.New("a string has no closing quote")
}

// parsePath splits a word such as `a.b[0][#-1]` into its steps.
func parsePath(word string) (Path, bool) {
	var path Path
	for rest := "." + word; rest != ""; {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		index, _ := strconv.Atoi(match[2] + match[3]) // 0 for a key
		path = append(path, Step{Key: match[1], Index: index})
		rest = rest[len(match[0]):]
	}
	return path, true
}
