package database

import "strconv"

// afterAllText sorts after any UTF-8.
const afterAllText = "\xff"

// statement collects the arguments of a query on vectors while its text is written.
type statement struct {
	engine  engine
	dialect vectorDialect
	args    []any
}

func (n Namespace) newStatement() *statement {
	store := n.vectors.db.vectors
	return &statement{engine: store.db.engine, dialect: store.dialect}
}

// bind returns the placeholder of a new argument.
func (s *statement) bind(argument any) string {
	s.args = append(s.args, argument)
	return "$" + strconv.Itoa(len(s.args))
}

// idIn must bind the statement's first argument.
func (s *statement) idIn(ids []string) string {
	condition, list := s.engine.keyIn(storedKeys("", ids))
	s.bind(list)
	return condition
}

func (s *statement) idStartsWith(prefix string) string {
	return s.idBetween(prefix, prefix+afterAllText)
}

func (s *statement) idBetween(first, last string) string {
	return `key BETWEEN ` + s.bind([]byte(first)) + ` AND ` + s.bind([]byte(last))
}

// columns selects what vectorScanner reads.
func (s *statement) columns(include Include) string {
	only := func(wanted bool, column string) string {
		if wanted {
			return `, ` + column
		}
		return `, NULL`
	}
	return `key` + only(include.Values, s.dialect.valuesColumn()) + only(include.Metadata, `metadata`) + only(include.Data, `data`)
}
