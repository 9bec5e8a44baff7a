package filter

import (
	"fmt"
	"slices"
	"strings"
)

// Parse reads a filter. A blank one gives nil, which matches everything.
func Parse(text string) (Expr, error) {
	expr, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid filter: %w", err)
	}
	return expr, nil
}

func parse(text string) (Expr, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	tokens, err := tokenize(text)
	if err != nil || len(tokens) == 1 {
		return nil, err
	}
	p := parser{tokens: tokens}
	expr, err := p.anyOf()
	if err == nil && p.tokens[0].kind != endToken {
		err = p.expected("AND, OR or the end")
	}
	return expr, err
}

type parser struct {
	tokens                 []token // those that are left
	depth, tests, literals int
}

// accept takes the next tokens if they are these keywords or symbols.
func (p *parser) accept(texts ...string) bool {
	for i, text := range texts {
		if !strings.EqualFold(p.tokens[i].text, text) { // The endToken equals none.
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

func (p *parser) expected(what string) error {
	next := p.tokens[0]
	if next.kind == endToken {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at position %d, found %.40q", what, next.at+1, next.text)
}

func (p *parser) anyOf() (Expr, error) {
	terms, err := separated(p, "OR", p.allOf)
	if len(terms) == 1 {
		return terms[0], nil
	}
	return Or(terms), err
}

func (p *parser) allOf() (Expr, error) {
	terms, err := separated(p, "AND", p.term)
	if len(terms) == 1 {
		return terms[0], nil
	}
	return And(terms), err
}

// separated reads one or more items with a separator between them.
func separated[T any](p *parser, separator string, read func() (T, error)) ([]T, error) {
	var items []T
	for {
		item, err := read()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		if !p.accept(separator) {
			return items, nil
		}
	}
}

func (p *parser) term() (Expr, error) {
	if !p.accept("(") {
		return p.test()
	}
	if p.depth++; p.depth > MaxDepth {
		return nil, fmt.Errorf("its parentheses are more than %d deep", MaxDepth)
	}
	expr, err := p.anyOf()
	if err == nil && !p.accept(")") {
		err = p.expected(`AND, OR or ")"`)
	}
	p.depth--
	return expr, err
}

func (p *parser) test() (test Test, err error) {
	if p.tests++; p.tests > MaxTests {
		return test, fmt.Errorf("it has more than %d comparisons; IN takes a longer list", MaxTests)
	}
	test.Not = p.accept("HAS", "NOT", "FIELD")
	if test.Not || p.accept("HAS", "FIELD") {
		test.Op = HasField
		test.Path, err = p.path()
		return test, err
	}
	if test.Path, err = p.path(); err != nil {
		return test, err
	}
	if test.Op, test.Not, err = p.operator(); err != nil {
		return test, err
	}
	test.Values, err = p.operands(test.Op)
	return test, err
}

func (p *parser) path() (Path, error) {
	path, ok := parsePath(p.tokens[0].text)
	if !ok || p.tokens[0].kind != wordToken {
		return nil, p.expected("a field such as a.b[0]")
	}
	if len(path) > MaxDepth {
		return nil, fmt.Errorf("a field is more than %d deep", MaxDepth)
	}
	p.tokens = p.tokens[1:]
	return path, nil
}

func (p *parser) operator() (op Op, not bool, err error) {
	if p.accept("!=") {
		return Equal, true, nil
	}
	ops, what := []Op{Glob, In, Contains}, "GLOB, IN or CONTAINS"
	if not = p.accept("NOT"); !not {
		ops = append(ops, Equal, Less, LessOrEqual, Greater, GreaterOrEqual)
		what = "=, !=, <, <=, >, >=, " + what
	}
	i := slices.IndexFunc(ops, func(op Op) bool { return p.accept(string(op)) })
	if i < 0 {
		return "", false, p.expected(what)
	}
	return ops[i], not, nil
}

func (p *parser) operands(op Op) ([]any, error) {
	switch op {
	case In:
		return p.list()
	case Glob:
		pattern, ok := p.tokens[0].value.(string)
		if !ok {
			return nil, p.expected("a quoted pattern")
		}
		if len(pattern) > MaxPattern {
			return nil, fmt.Errorf("a pattern has more than %d bytes", MaxPattern)
		}
	case Less, LessOrEqual, Greater, GreaterOrEqual:
		if _, ok := p.tokens[0].value.(float64); !ok {
			return nil, p.expected("a number")
		}
	case Equal, Contains, HasField:
	}
	value, err := p.literal()
	return []any{value}, err
}

func (p *parser) list() ([]any, error) {
	if !p.accept("(") {
		return nil, p.expected(`"("`)
	}
	values, err := separated(p, ",", p.literal)
	if err == nil && !p.accept(")") {
		err = p.expected(`"," or ")"`)
	}
	return values, err
}

func (p *parser) literal() (any, error) {
	if p.literals++; p.literals > MaxLiterals {
		return nil, fmt.Errorf("it has more than %d values", MaxLiterals)
	}
	switch next := p.tokens[0]; {
	case next.kind == literalToken:
		p.tokens = p.tokens[1:]
		return next.value, nil
	case p.accept("TRUE"):
		return true, nil
	case p.accept("FALSE"):
		return false, nil
	}
	return nil, p.expected("a quoted string, a number, TRUE or FALSE")
}
