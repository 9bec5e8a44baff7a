// Package filter parses the metadata filters of Upstash Vector, such as
// `genre = 'drama' AND year >= 2020`, into a tree that the database turns into
// a query.
package filter

// The limits of one filter.
const (
	MaxBytes    = 64 << 10
	MaxDepth    = 32   // of parentheses, and of the steps of a path
	MaxTests    = 200  // comparisons
	MaxLiterals = 2000 // values, most of them in the lists of IN
	MaxPattern  = 1024 // bytes in the pattern of a GLOB
)

// Expr is an And, an Or or a Test. A nil Expr matches everything.
type Expr interface{ isExpr() }

// And matches what all of its two or more terms match.
type And []Expr

// Or matches what any of its two or more terms matches.
type Or []Expr

// Test compares one field of the metadata with literals. Every test but a
// negated HasField fails on a field that is missing or of another type, even
// when it is negated.
type Test struct {
	Path Path
	Op   Op
	// Not is set for "!=", NOT IN, NOT GLOB, NOT CONTAINS and HAS NOT FIELD.
	Not bool
	// Values holds a string, a float64 or a bool for each literal: none for
	// HasField, one or more for In, and otherwise one. The numbers 1 and 0
	// also stand for true and false.
	Values []any
}

func (And) isExpr()  {}
func (Or) isExpr()   {}
func (Test) isExpr() {}

// Op is the kind of a Test.
type Op string

// The kinds of test. The four that compare order take a number, and Glob takes
// a string.
const (
	Equal          Op = "="
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
	Glob           Op = "GLOB"
	In             Op = "IN"
	Contains       Op = "CONTAINS"
	HasField       Op = "HAS FIELD"
)

// Path leads from the metadata to one value. Its first step is a key.
type Path []Step

// Step enters an object by Key or, if Key is empty, an array by Index.
type Step struct {
	// Key has only ASCII letters, digits, '_', '-' and '#'.
	Key string
	// Index counts from 0, or from the end if negative: -1 is the last element.
	Index int
}
