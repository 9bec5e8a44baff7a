package sources

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
)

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

// nilGuards keeps what an event lacks from failing a condition, since a provider's events differ
// in their fields. Nil has no fields and no items, what is worked out from it is nil, and a test of it is false.
type nilGuards struct{ names int }

func (g *nilGuards) Visit(term *ast.Node) {
	switch node := (*term).(type) {
	case *ast.ChainNode:
		*term = node.Node
	case *ast.MemberNode:
		*term = &ast.CallNode{Callee: &ast.IdentifierNode{Value: "field"}, Arguments: []ast.Node{node.Node, node.Property}}
	case *ast.UnaryNode:
		if node.Operator == "-" || node.Operator == "+" {
			g.guard(term, itself, &node.Node)
		}
	case *ast.BinaryNode:
		switch node.Operator {
		case "<", "<=", ">", ">=":
			g.guard(term, untrue, &node.Left, &node.Right)
		case "-", "*", "/", "%", "**", "^":
			g.guard(term, itself, &node.Left, &node.Right)
		}
	case *ast.BuiltinNode:
		switch node.Name {
		case "any", "all", "none", "one", "count", "len":
			node.Arguments[0] = &ast.BinaryNode{Operator: "??", Left: node.Arguments[0], Right: &ast.ArrayNode{}}
		case "hasPrefix", "hasSuffix":
			g.guard(term, untrue, &node.Arguments[0], &node.Arguments[1])
		default:
			g.guard(term, itself, &node.Arguments[0])
		}
	}
}

// itself is nil of no type. With a literal, the result would have the term's type, and be compared as that.
func itself(operand string) ast.Node { return &ast.IdentifierNode{Value: operand} }

func untrue(string) ast.Node { return &ast.BoolNode{} }

// guard puts "let x = operand; x == nil ? ifNil(x) : term" around a term, for each of its operands.
func (g *nilGuards) guard(term *ast.Node, ifNil func(operand string) ast.Node, operands ...*ast.Node) {
	for _, operand := range operands {
		g.names++
		name := fmt.Sprint("operand", g.names)
		isNil := &ast.BinaryNode{Operator: "==", Left: itself(name), Right: &ast.NilNode{}}
		*term = &ast.VariableDeclaratorNode{Name: name, Value: *operand, Expr: &ast.ConditionalNode{Cond: isNil, Exp1: ifNil(name), Exp2: *term}}
		*operand = itself(name)
	}
}

// field returns an object's field or a list's item, or nil if holder has no such thing.
// People write .length as in JavaScript, and nil would have their events pass unmatched.
func field(holder, name any) any {
	switch holder := holder.(type) {
	case map[string]any:
		if name, isText := name.(string); isText {
			return holder[name]
		}
	case string:
		if name == "length" {
			return utf8.RuneCountInString(holder)
		}
	case []any:
		if name == "length" {
			return len(holder)
		} else if number, isNumber := name.(int64); isNumber { // one from the event
			name = int(number)
		}
		if i, isIndex := name.(int); isIndex && -len(holder) <= i && i < len(holder) {
			return holder[(i+len(holder))%len(holder)]
		}
	}
	return nil
}
