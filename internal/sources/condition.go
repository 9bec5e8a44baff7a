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
	Field   func(holder, name any) any  `expr:"field"`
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
	// Optimised, a list of texts becomes a set, in which looking for a number is an error.
	options := []expr.Option{expr.Env(variables{}), expr.AsBool(), expr.Optimize(false), expr.Patch(rewriter{})}
	if _, err := expr.Compile(text, options...); err != nil { // nilGuards would hide its terms' types
		return nil, err
	}
	return expr.Compile(text, append(options, expr.Patch(&nilGuards{}))...)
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
	case "==", "!=", "<", "<=", ">", ">=", "in":
		if isTextOfRequest(node.Left) && isOtherLiteral(node.Right) || isTextOfRequest(node.Right) && isOtherLiteral(node.Left) {
			return errors.New("a header or a parameter of the query is text: put the value in quotes, or compare int(…) of it")
		}
	}
	return nil
}

func isTextOfRequest(node ast.Node) bool {
	member, is := node.(*ast.MemberNode)
	return is && (member.Node.String() == "headers" || member.Node.String() == "query")
}

func isOtherLiteral(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return true
	case *ast.ArrayNode:
		return slices.ContainsFunc(node.Nodes, isOtherLiteral)
	}
	return false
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
	v.Field = field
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
		return false, errors.New(reworded(located.Message))
	}
	return result == true, err
}

// reworded cuts out the value that one of expr-lang's messages quotes, and explains those that speak of Go's types.
func reworded(text string) string {
	text, _, _ = strings.Cut(text, "(")
	switch text = strings.TrimSpace(text); {
	case strings.HasSuffix(text, "not bool") || strings.HasSuffix(text, "operation: bool"):
		return "a value is neither true nor false: compare it, as with != nil to see that it is there"
	case strings.HasSuffix(text, "not string"):
		return `a value is not text: for a list write "a" in list, and for a number string(…)`
	}
	return text
}
