package console

import (
	"net/url"
	"path"
	"strings"
)

// root is where a node serves the console. A browser sees it under the path of BaseURL.
const root = "/console"

func pathOf(baseURL string) string {
	base, _ := url.Parse(baseURL) // checked at start
	return base.EscapedPath()
}

// local returns the browser's path to a page of the console, whatever it is
// given. It takes a path as the browser has it, or as the node does.
func (c *console) local(target string) string {
	if rest, ok := strings.CutPrefix(target, c.prefix); ok && inConsole(rest) {
		return target
	}
	if inConsole(target) {
		return c.prefix + target
	}
	return c.prefix + root
}

func inConsole(target string) bool {
	// Decoded, since a browser takes %2e%2e for two dots, and a backslash for a slash.
	parsed, err := url.Parse(target)
	return err == nil && strings.HasPrefix(target, root) && !strings.Contains(parsed.Path, `\`) && strings.HasPrefix(path.Clean(parsed.Path)+"/", root+"/")
}

// Redirect replaces gin's, so that no page can lead out of the console or lose the prefix.
func (p *page) Redirect(status int, target string) {
	p.Context.Redirect(status, p.console.local(target))
}
