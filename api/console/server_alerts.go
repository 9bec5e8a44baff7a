package console

// HasAlertURL reports whether anyone is told of the server's own trouble.
func (p *page) HasAlertURL() bool { return p.console.Gate.HasAlertURL }
