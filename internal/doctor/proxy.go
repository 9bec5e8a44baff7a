package doctor

import (
	"context"
	"time"
)

func (r *Report) examineProxy(ctx context.Context, site site, timeout time.Duration) {
	if site.settings == nil {
		r.skip("the server's settings are not known here", proxyCheck)
		return
	}
	proxy := site.settings.Proxy()
	if proxy == nil {
		r.add(proxyCheck.ok("none; requests go directly"))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := proxy.Check(ctx); err != nil {
		r.add(proxyCheck.broken("%v", err).fix("Correct OUTBOUND_PROXY, or else HTTPS_PROXY and HTTP_PROXY. To use no proxy, set OUTBOUND_PROXY=none."))
		return
	}
	r.add(proxyCheck.ok("%s", proxy))
}
