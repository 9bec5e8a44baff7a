package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const singleQuotesAdvice = "put a value that holds a $ or a ` in single quotes"

var (
	// An assignment is looser than a shell's: spaces may surround the =, and a
	// value without quotes runs to the end of its line, past any space, & or ;.
	// \h is any horizontal space. The groups are the name, a quoted and a bare value.
	assignment = regexp.MustCompile(strings.ReplaceAll(`^\h*(?:export\h+)?([\w.]+)\h*[=:]`+
		`(?:\h*('[^']*'|"(?:[^"\\]|\\(?s:.))*")\h*(?:#.*)?|(.*?)(?:\h+#.*)?)(?:\n|$)`, `\h`, `[\t\p{Zs}]`))
	// What follows a $ in a secret is part of it, so only a word is repeated.
	ordinaryName = regexp.MustCompile(`^[A-Z_]{1,32}$`)

	errAssignment = errors.New("write NAME=value, with any quote closed")
)

// dotenv reads the text of a .env. Its errors never quote a value.
type dotenv struct {
	variables, environ map[string]string
	// substituted counts bytes, since each line can double the one before.
	substituted int
}

func parseVariables(text string, environ map[string]string) (map[string]string, error) {
	d := dotenv{variables: map[string]string{}, environ: environ}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for number := 1; text != ""; number++ {
		line, rest, _ := strings.Cut(text, "\n")
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			text = rest
			continue
		}
		match := assignment.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("line %d: %w", number, errAssignment)
		}
		value, err := d.value(match[2], strings.TrimSpace(match[3]))
		if errors.Is(err, errAssignment) {
			return nil, fmt.Errorf("line %d: %w", number, err)
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %s: %w", number, match[1], err)
		}
		d.variables[match[1]] = value
		number += strings.Count(match[2], "\n")
		text = text[len(match[0]):]
	}
	return d.variables, nil
}

// value gives a quoted or a bare value the meaning that a shell would.
func (d *dotenv) value(quoted, bare string) (string, error) {
	if strings.IndexAny(bare, `'"“”‘’`) == 0 {
		return "", errAssignment
	}
	if !utf8.ValidString(quoted + bare) {
		return "", errors.New("the value is not UTF-8: save the file as UTF-8 text")
	}
	word, err := parseWord(quoted, bare)
	if err != nil || !substitutesOnlyNames(word) {
		return "", errors.New(singleQuotesAdvice)
	}
	value, err := expand.Document(&expand.Config{Env: expand.FuncEnviron(d.lookUp), NoUnset: true}, word)
	unset, isUnset := errors.AsType[expand.UnsetParameterError](err)
	switch {
	case d.substituted > maxFileBytes:
		return "", fmt.Errorf("the values of $ names come to more than %v", ByteSize(maxFileBytes))
	case isUnset && ordinaryName.MatchString(unset.Node.Param.Value):
		return "", fmt.Errorf("$%s is not set; %s", unset.Node.Param.Value, singleQuotesAdvice)
	case isUnset:
		return "", fmt.Errorf("the name after its $ is not set; %s", singleQuotesAdvice)
	case err != nil:
		return "", errors.New(singleQuotesAdvice)
	}
	return value, nil
}

func parseWord(quoted, bare string) (*syntax.Word, error) {
	parser := syntax.NewParser(syntax.Variant(syntax.LangPOSIX))
	for word, err := range parser.WordsSeq(strings.NewReader(quoted)) {
		return word, err
	}
	return parser.Document(strings.NewReader(bare))
}

// substitutesOnlyNames rules out commands, arithmetic and the likes of $$ and $1.
func substitutesOnlyNames(word *syntax.Word) bool {
	only := true
	if word != nil {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CmdSubst, *syntax.ArithmExp:
				only = false
			case *syntax.ParamExp:
				only = only && node.Param != nil && syntax.ValidName(node.Param.Value)
			}
			return only
		})
	}
	return only
}

func (d *dotenv) lookUp(name string) string {
	value := cmp.Or(d.variables[name], d.environ[name])
	if d.substituted += len(value); d.substituted > maxFileBytes {
		return ""
	}
	return value
}
