package database

import (
	"context"
	"database/sql"
)

// Totals is Usages without Oldest and Position, in one query however many collections there are.
func (db *DB) Totals(ctx context.Context) (totals []Usage, err error) {
	err = db.read(ctx, func(rows *sql.Rows) error {
		var u Usage
		err := rows.Scan(&u.App, &u.Name, &u.Bytes, &u.Documents, &u.Items)
		totals = append(totals, u)
		return err
	}, `SELECT app, name, bytes, documents, items FROM collections`)
	return totals, err
}
