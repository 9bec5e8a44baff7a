package sources

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
	lru "github.com/hashicorp/golang-lru/v2"
)

// A route's condition is an expression of expr-lang, kept to the part of that language in
// which each term costs at most one pass over the event.
const (
	// MaxConditionBytes is the length of the longest condition.
	MaxConditionBytes = 1024
	maxConditionTerms = 256
	// Matching costs a pattern's size times its text's, so both are limited.
	maxRegexpSteps  = 500
	maxMatchedBytes = 64 << 10 // in one run of a condition

	cachedConditions = 4096
)

var (
	conditionCache, _ = lru.New[string, *vm.Program](cachedConditions) // fails only for a size below 1

	conditionVariables = []string{"body", "headers", "query"}
	conditionFunctions = []string{
		"any", "all", "none", "one", "count", "len", "lower", "upper", "trim", "hasPrefix", "hasSuffix", "int", "float", "string", "abs",
	}
)

// variables are what a condition reads.
type variables struct {
	Body    any            `expr:"body"`
	Headers map[string]any `expr:"headers"`
	Query   map[string]any `expr:"query"`
	// Limited passes on the text that a regular expression is about to read.
	Limited func(text any) (any, error) `expr:"limited"`
}

func loadCondition(text string) (*vm.Program, error) {
	if program, isCached := conditionCache.Get(text); isCached {
		return program, nil
	}
	program, err := compileCondition(text)
	if located, ok := errors.AsType[*file.Error](err); ok {
		located.Snippet = "" // a drawing over several lines
	}
	if err == nil {
		conditionCache.Add(text, program)
	}
	return program, err
}

func compileCondition(text string) (*vm.Program, error) {
	if len(text) > MaxConditionBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", MaxConditionBytes)
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, err
	}
	terms := 0
	if ast.Find(tree.Node, func(ast.Node) bool { terms++; return terms > maxConditionTerms }) != nil {
		return nil, fmt.Errorf("it has more than %d terms", maxConditionTerms)
	}
	if refused := ast.Find(tree.Node, func(node ast.Node) bool { return checkTerm(node) != nil }); refused != nil {
		return nil, checkTerm(refused)
	}
	return expr.Compile(text, expr.Env(variables{}), expr.AsBool(), expr.Patch(rewriter{}))
}

func checkTerm(node ast.Node) error {
	switch node := node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.ArrayNode,
		*ast.UnaryNode, *ast.ConditionalNode, *ast.ChainNode, *ast.MemberNode, *ast.PointerNode:
		return nil
	case *ast.IdentifierNode:
		if !slices.Contains(conditionVariables, node.Value) {
			return fmt.Errorf("%.40q is unknown: an expression starts from body, headers or query, and writes nil for null", node.Value)
		}
		return nil
	case *ast.BinaryNode:
		return checkOperator(node)
	case *ast.PredicateNode:
		if ast.Find(node.Node, leavesItem) != nil {
			return errors.New("the test inside any, all, none, one or count may read only its own item, and may not hold another of those")
		}
		return nil
	case *ast.BuiltinNode:
		if slices.Contains(conditionFunctions, node.Name) {
			return nil
		}
	}
	return fmt.Errorf("%.60q is not allowed: use fields, comparisons and the functions %s", node.String(), strings.Join(conditionFunctions, ", "))
}

// leavesItem reports whether a term would make a loop cost more than one pass.
func leavesItem(node ast.Node) bool {
	switch node.(type) {
	case *ast.IdentifierNode, *ast.PredicateNode:
		return true
	}
	return false
}

func checkOperator(node *ast.BinaryNode) error {
	switch node.Operator {
	case "..":
		return errors.New("a range is not allowed: compare with >= and <=")
	case "+":
		if isText(node.Left) || isText(node.Right) {
			return errors.New("+ adds numbers, and does not join text")
		}
	case "matches":
		return checkRegexp(node.Right)
	}
	return nil
}

func isText(node ast.Node) bool {
	_, is := node.(*ast.StringNode)
	return is
}

func checkRegexp(node ast.Node) error {
	pattern, isLiteral := node.(*ast.StringNode)
	if !isLiteral {
		return errors.New("matches needs a pattern in quotes")
	}
	parsed, err := syntax.Parse(pattern.Value, syntax.Perl)
	if err != nil {
		return err
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxRegexpSteps {
		return fmt.Errorf("the pattern %.40q is too large: with its repeats written out, it may have %d steps", pattern.Value, maxRegexpSteps)
	}
	return nil
}

// rewriter bounds the two operators that checking cannot, lets headers be named in any case,
// and makes nil false wherever a truth is needed.
type rewriter struct{}

func (rewriter) Visit(term *ast.Node) {
	switch node := (*term).(type) {
	case *ast.MemberNode:
		lowerHeaderName(node.Node, node.Property)
	case *ast.UnaryNode:
		if node.Operator == "!" || node.Operator == "not" {
			node.Node = falseIfNil(node.Node)
		}
	case *ast.ConditionalNode:
		node.Cond = falseIfNil(node.Cond)
	case *ast.PredicateNode:
		node.Node = falseIfNil(node.Node)
	case *ast.BinaryNode:
		switch node.Operator {
		case "&&", "and", "||", "or":
			node.Left, node.Right = falseIfNil(node.Left), falseIfNil(node.Right)
		case "in":
			lowerHeaderName(node.Right, node.Left)
		case "matches":
			node.Left = &ast.CallNode{Callee: &ast.IdentifierNode{Value: "limited"}, Arguments: []ast.Node{node.Left}}
		case "+": // as a - -b, it cannot join copies of the body
			node.Operator, node.Right = "-", &ast.UnaryNode{Operator: "-", Node: node.Right}
		}
	}
}

// falseIfNil leaves alone a term that cannot be nil, so that its type is still checked.
func falseIfNil(term ast.Node) ast.Node {
	switch node := term.(type) {
	case *ast.NilNode, *ast.IdentifierNode, *ast.PointerNode, *ast.MemberNode, *ast.ChainNode, *ast.ConditionalNode:
	case *ast.BinaryNode:
		if node.Operator != "??" {
			return term
		}
	default:
		return term
	}
	return &ast.BinaryNode{Operator: "??", Left: term, Right: &ast.BoolNode{}}
}

func lowerHeaderName(holder, name ast.Node) {
	variable, isVariable := holder.(*ast.IdentifierNode)
	if literal, isLiteral := name.(*ast.StringNode); isLiteral && isVariable && variable.Value == "headers" {
		literal.Value = strings.ToLower(literal.Value)
	}
}

func readsBody(condition string) bool {
	tree, err := parser.Parse(condition)
	return err == nil && ast.Find(tree.Node, func(node ast.Node) bool {
		variable, is := node.(*ast.IdentifierNode)
		return is && variable.Value == "body"
	}) != nil
}

// holds runs a condition. Its error may be shown, and has nothing of the event.
func (v variables) holds(condition string) (bool, error) {
	program, err := loadCondition(condition)
	if err != nil {
		return false, err
	}
	left := maxMatchedBytes
	v.Limited = func(value any) (any, error) {
		text, _ := value.(string)
		if left -= len(text) + 1; left < 0 {
			return nil, fmt.Errorf("matches may read %d bytes of an event", maxMatchedBytes)
		}
		return value, nil
	}
	result, err := expr.Run(program, v)
	if located, ok := errors.AsType[*file.Error](err); ok {
		return false, errors.New(withoutValues(located.Message, condition))
	}
	return result == true, err
}

// withoutValues cuts the values out of the messages in which expr-lang quotes them.
func withoutValues(text, condition string) string {
	if rest, found := strings.CutPrefix(text, "cannot fetch "); found {
		if field, _, _ := strings.Cut(rest, " from "); strings.Contains(condition, field) {
			return "there is nothing to read " + field + " from; write ?. where a field may be missing"
		}
		return "a field is missing; write ?. where one may be"
	}
	text, _, _ = strings.Cut(text, "(")
	return strings.TrimSpace(text)
}
