package console

import "github.com/duepost/duepost/internal/backup"

// Backup returns nil if the store does not answer, which the page says in its own way.
func (p *page) Backup() *backup.Status {
	status, err := backup.ReadStatus(p.Ctx(), p.console.Gate.Store)
	if err != nil {
		return nil
	}
	return &status
}
