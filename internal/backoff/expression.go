package backoff

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// MaxExpressionLength is the length in bytes of the longest expression.
	MaxExpressionLength = 512
	// MaxExpressionTerms is the most numbers, variables, operators and calls
	// that an expression may hold.
	MaxExpressionTerms = 128

	cachedFormulas = 1024
)

// formula is a compiled expression: it gives a wait in milliseconds.
type formula func(retried float64) float64

var (
	formulaCache, _ = lru.New[string, formula](cachedFormulas) // fails only for a size below 1

	operators = map[string]func(a, b float64) float64{
		"+":  func(a, b float64) float64 { return a + b },
		"-":  func(a, b float64) float64 { return a - b },
		"*":  func(a, b float64) float64 { return a * b },
		"/":  func(a, b float64) float64 { return a / b },
		"%":  math.Mod,
		"^":  math.Pow,
		"**": math.Pow,
	}
	unaryFunctions = map[string]func(float64) float64{
		"exp": math.Exp, "sqrt": math.Sqrt, "abs": math.Abs,
		"floor": math.Floor, "ceil": math.Ceil, "round": math.Round,
	}
	listFunctions = map[string]func(a, b float64) float64{"min": math.Min, "max": math.Max}

	errNotArithmetic = errors.New("use only numbers, retried, + - * / % ^ and " +
		"the functions pow, exp, sqrt, abs, floor, ceil, round, min and max")
)

// Check validates a retry-delay expression: arithmetic over the variable retried
// that gives milliseconds, such as "pow(2, retried) * 1000". An empty one is
// valid and means the default backoff.
//
// The wait before the first retry must be a finite number, zero or more. If a
// later one is negative or not a number, [Wait] uses the default backoff.
func Check(expression string) error {
	formula, err := load(expression)
	if err != nil || formula == nil {
		return err
	}
	switch first := formula(0); {
	case math.IsNaN(first):
		return fmt.Errorf("retry delay %q is not a number when retried is 0", expression)
	case math.IsInf(first, 0):
		return fmt.Errorf("retry delay %q is infinite when retried is 0", expression)
	case first < 0:
		return fmt.Errorf("retry delay %q is negative when retried is 0", expression)
	}
	return nil
}

// load returns the expression's formula, or nil for an empty expression.
func load(expression string) (formula, error) {
	if len(expression) > MaxExpressionLength {
		return nil, fmt.Errorf("retry delay is longer than %d bytes", MaxExpressionLength)
	}
	if expression = strings.TrimSpace(expression); expression == "" {
		return nil, nil
	}
	if compiled, cached := formulaCache.Get(expression); cached {
		return compiled, nil
	}
	compiled, err := compile(strings.ToLower(expression))
	if err != nil {
		return nil, fmt.Errorf("retry delay %q: %w", expression, err)
	}
	// The clone keeps the cache from pinning a request that the text was cut from.
	formulaCache.Add(strings.Clone(expression), compiled)
	return compiled, nil
}

// compile uses only the parser of expr-lang. Its syntax tree becomes closures
// over float64, so whatever is not translated here cannot run, and nothing that
// runs can loop, allocate or wrap around.
func compile(expression string) (formula, error) {
	// The parser would drop the rest of "1000 // 2" as a comment.
	if strings.Contains(expression, "//") || strings.Contains(expression, "/*") {
		return nil, errNotArithmetic
	}
	tree, err := parser.Parse(expression)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		syntax.Snippet = "" // a drawing over several lines
	}
	if err != nil {
		return nil, fmt.Errorf("want arithmetic that gives milliseconds: %w", err)
	}
	return new(compiler).node(tree.Node)
}

type compiler struct{ terms int }

func (c *compiler) node(node ast.Node) (formula, error) {
	if c.terms++; c.terms > MaxExpressionTerms {
		return nil, fmt.Errorf("it has more than %d terms", MaxExpressionTerms)
	}
	switch node := node.(type) {
	case *ast.IntegerNode:
		return constant(float64(node.Value)), nil
	case *ast.FloatNode:
		return constant(node.Value), nil
	case *ast.IdentifierNode:
		if node.Value != "retried" {
			return nil, fmt.Errorf("unknown variable %q: the only one is retried", node.Value)
		}
		return func(retried float64) float64 { return retried }, nil
	case *ast.UnaryNode:
		if sign, ok := operators[node.Operator]; ok {
			return c.apply(func(x float64) float64 { return sign(0, x) }, node.Node)
		}
	case *ast.BinaryNode:
		if operator, ok := operators[node.Operator]; ok {
			return c.fold(operator, node.Left, node.Right)
		}
	case *ast.BuiltinNode:
		return c.call(node.Name, node.Arguments)
	case *ast.CallNode:
		if callee, ok := node.Callee.(*ast.IdentifierNode); ok {
			return c.call(callee.Value, node.Arguments)
		}
	}
	return nil, errNotArithmetic
}

func (c *compiler) call(name string, arguments []ast.Node) (formula, error) {
	if function, ok := unaryFunctions[name]; ok {
		if len(arguments) != 1 {
			return nil, fmt.Errorf("%s takes one argument", name)
		}
		return c.apply(function, arguments[0])
	}
	if function, ok := listFunctions[name]; ok {
		if len(arguments) == 0 {
			return nil, fmt.Errorf("%s takes at least one argument", name)
		}
		return c.fold(function, arguments...)
	}
	if name != "pow" {
		return nil, fmt.Errorf("unknown function %q: %w", name, errNotArithmetic)
	}
	if len(arguments) != 2 {
		return nil, errors.New("pow takes two arguments")
	}
	return c.fold(math.Pow, arguments...)
}

func (c *compiler) apply(function func(float64) float64, operand ast.Node) (formula, error) {
	inner, err := c.node(operand)
	if err != nil {
		return nil, err
	}
	return func(retried float64) float64 { return function(inner(retried)) }, nil
}

// fold combines one or more operands from left to right.
func (c *compiler) fold(combine func(a, b float64) float64, operands ...ast.Node) (formula, error) {
	last := len(operands) - 1
	if last == 0 {
		return c.node(operands[0])
	}
	left, err := c.fold(combine, operands[:last]...)
	if err != nil {
		return nil, err
	}
	right, err := c.node(operands[last])
	if err != nil {
		return nil, err
	}
	return func(retried float64) float64 { return combine(left(retried), right(retried)) }, nil
}

func constant(value float64) formula {
	return func(float64) float64 { return value }
}
